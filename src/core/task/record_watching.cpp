// The parts of `task_record` that blocked waits and dumps use to describe a task and to follow its progress.

#include "base/review_alarm.hpp"
#include "base/wording.hpp"
#include "core/task/supervision.hpp"

#include <cstdint>
#include <mutex>
#include <string>

namespace millrace::detail {
namespace {

bool has_timeout(const record_extras* extras) noexcept {
  return extras != nullptr && (extras->options.timeout || extras->options.deadline);
}

}  // namespace

void task_record::retain_weakly() noexcept {
  // With no owner left, the caller has a weak reference, and the bit has been cleared or is about to be.
  const auto with_one_more = [](std::uint64_t seen) {
    return (seen + weak_unit) | (seen % was_shared_weakly != 0 ? was_shared_weakly : 0);
  };
  for (std::uint64_t seen = references_.load(relaxed);
       !references_.compare_exchange_weak(seen, with_one_more(seen), relaxed, relaxed);) {
  }
}

void task_record::release_weakly() noexcept {
  if (references_.fetch_sub(weak_unit, acq_rel) == weak_unit) delete this;
}

bool task_record::try_retain() noexcept {
  for (std::uint64_t seen = references_.load(relaxed); seen % was_shared_weakly != 0;) {
    if (references_.compare_exchange_weak(seen, seen + 1, relaxed, relaxed)) return true;
  }
  return false;
}

void task_record::leave_to_weak_holders() noexcept {
  destroy_value();
  error_ = nullptr;
  for_each_hook(*this, [](task_hook& hook) { hook.lost_last_owner(); });
  if (references_.fetch_sub(was_shared_weakly, acq_rel) == was_shared_weakly) delete this;
}

task_place task_record::place_in(const task_owner& pool) noexcept {
  const std::lock_guard lock(guard_);
  if (owner_ != &pool) return {};
  if (phase_ != phase::waiting) return {.is_running = phase_ == phase::running};
  return {.location = location_, .has_timeout = has_timeout(extras_.get())};
}

task_progress task_record::watch(bool end_matters) noexcept {
  const std::lock_guard lock(guard_);
  moves_are_watched_ = true;
  end_is_watched_ = end_is_watched_ || end_matters;
  task_progress progress{.phase = phase_, .blocked_thread = blocked_thread_};
  // Until a pool has the task, its submitter may be writing the extras.
  if (progress.has_ended() || (owner_ == nullptr && progress.is_waiting())) return progress;
  if (owner_ != nullptr) progress.pool = owner_->pin();
  progress.has_timeout = has_timeout(extras_.get());
  const task_hook* supervisor = supervisor_of(*this);
  progress.expires = progress.has_timeout || (extras_ && extras_->options.max_wait) ||
                     (supervisor != nullptr && supervisor->deadline() != never);
  progress.times_out = progress.has_timeout || find_hook(*this, [](const task_hook& hook) {
                                                 return hook.deadline() != never;
                                               }) != nullptr;
  return progress;
}

void task_record::announce_move() noexcept {
  std::unique_lock lock(guard_);
  announce_move(lock);
}

void task_record::announce_move(std::unique_lock<spin_lock>& lock) noexcept {
  task_hook* supervisor = supervisor_of(*this);
  if (listeners_ == nullptr && !moves_are_watched_ && supervisor == nullptr) return lock.unlock();
  const record_ptr keep(supervisor != nullptr ? this
                                              : nullptr);  // The task may end as soon as it is unlocked.
  {
    pending_wake wake;
    for (record_listener* at = listeners_; at != nullptr; at = at->next_) at->on_moved(wake);
    tell_review(lock, moves_are_watched_);
  }
  if (supervisor != nullptr) supervisor->moved(*this);
}

void task_record::announce_need() noexcept {
  std::unique_lock lock(guard_);
  tell_review(lock, moves_are_watched_);
}

/// Releases the lock.
void task_record::tell_review(std::unique_lock<spin_lock>& lock, bool wanted) noexcept {
  if (wanted) moves_are_watched_ = end_is_watched_ = false;
  lock.unlock();
  if (wanted) review_alarm::of_process().request();
}

void task_record::mark_blocked(std::uint32_t thread) noexcept {
  const std::lock_guard lock(guard_);
  blocked_thread_ = thread;
}

void task_record::unmark_blocked(std::uint32_t thread) noexcept {
  const std::lock_guard lock(guard_);
  if (blocked_thread_ == thread) blocked_thread_ = 0;
}

std::unique_lock<spin_lock> task_record::lock_options() noexcept {
  std::unique_lock lock(guard_);
  if (owner_ == nullptr && phase_ == phase::waiting) lock.unlock();
  return lock;
}

std::string task_record::describe() {
  const auto lock = lock_options();
  return identity(is_repeating ? "periodic task" : "task", lock ? info_of(*this).name : "", origin);
}

}  // namespace millrace::detail
