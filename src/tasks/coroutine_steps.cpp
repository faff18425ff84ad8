#include <millrace/detail/coroutine_steps.hpp>

#include "tasks/group_state.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"
#include "tasks/uncaught.hpp"

#include <millrace/detail/core_api.hpp>

#include <algorithm>
#include <exception>
#include <mutex>
#include <new>

namespace millrace::detail {
namespace {

bool is_over(const awaited_work& work) noexcept {
  return work.task ? work.task->ready() : work.group->size() == 0;
}

}  // namespace

coroutine_steps::coroutine_steps(task_record& coroutine, std::weak_ptr<task_owner> helpers) noexcept
    : helpers_(std::move(helpers)), may_be_helped_(!helpers_.expired()), coroutine_(&coroutine) {}

coroutine_steps::entries::iterator coroutine_steps::find(std::uint64_t number) noexcept {
  // They are in order, and it is nearly always the first or the last.
  if (!waiting_.empty() && waiting_.back().number == number) return std::prev(waiting_.end());
  const auto found =
      std::ranges::find_if(waiting_, [number](const entry& next) { return next.number >= number; });
  return found != waiting_.end() && found->number == number ? found : waiting_.end();
}

std::optional<std::uint64_t> coroutine_steps::add(task step) {
  entries added;
  entry& next = added.emplace_back(entry{std::move(step)});
  std::unique_lock lock(guard_);
  // That handler is ahead of any other on the strand.
  const bool takes_over = spare_handler_ != 0 && waiting_.empty();
  next.number = takes_over ? std::exchange(spare_handler_, 0) : ++last_number_;
  next.offered = takes_over;
  waiting_.splice(waiting_.end(), added);
  if (!takes_over) return next.number;
  unlock_and_wake(lock);
  return std::nullopt;
}

void coroutine_steps::offer(std::uint64_t number) noexcept {
  if (!may_be_helped_) return;
  std::unique_lock lock(guard_);
  const auto found = find(number);
  if (found == waiting_.end()) return;
  found->offered = true;
  unlock_and_wake(lock);
}

void coroutine_steps::run(std::uint64_t number) {
  entries dispatched;
  std::unique_lock lock(guard_);
  if (spare_handler_ == number) spare_handler_ = 0;
  const auto found = find(number);
  if (found == waiting_.end()) return;
  if (!running_) return run_from(found, lock, true);
  if (!running_on_strand_) {
    found->due = true;
    ++due_;
    return;
  }
  // The strand lets it in, so it was dispatched from inside the step that is running.
  dispatched.splice(dispatched.end(), waiting_, found);
  lock.unlock();
  resume(dispatched.front().step);
}

void coroutine_steps::drop(std::uint64_t number) noexcept {
  entries dropped;
  const std::lock_guard lock(guard_);
  if (spare_handler_ == number) spare_handler_ = 0;
  if (const auto found = find(number); found != waiting_.end())
    dropped.splice(dropped.end(), waiting_, found);
}

bool coroutine_steps::has_offered_step() noexcept {
  const std::lock_guard lock(guard_);
  if (!running_ && std::ranges::any_of(waiting_, &entry::offered)) return true;
  watched_ = true;
  return false;
}

void coroutine_steps::run_offered_step() {
  std::unique_lock lock(guard_);
  const auto found = std::ranges::find_if(waiting_, &entry::offered);
  if (running_ || found == waiting_.end()) return;
  spare_handler_ = found->number;
  run_from(found, lock, false);
}

void coroutine_steps::run_from(entries::iterator first, std::unique_lock<spin_lock>& lock, bool on_strand) {
  running_ = true;
  running_on_strand_ = on_strand;
  std::exception_ptr thrown;
  for (auto next = first;; --due_) {
    entries taken;
    taken.splice(taken.end(), waiting_, next);
    lock.unlock();
    try {
      resume(taken.front().step);
    } catch (...) {
      // The steps that are due have no handler left, so they must run first.
      if (thrown) log_uncaught(thrown, {});
      thrown = caught_exception();
    }
    taken.clear();
    forget_what_has_ended();
    lock.lock();
    if (due_ == 0) break;
    next = std::ranges::find_if(waiting_, &entry::due);
  }
  running_ = false;
  unlock_and_wake(lock);
  if (thrown) std::rethrow_exception(std::move(thrown));
}

void coroutine_steps::resume(task& step) {
  if (coroutine_ == nullptr) return step();
  const record_ptr keep(*coroutine_);
  task_frame frame(coroutine_, nullptr);
  frame.steps = may_be_helped_ ? this : nullptr;
  step();
}

void coroutine_steps::unlock_and_wake(std::unique_lock<spin_lock>& lock) noexcept {
  const bool watched = std::exchange(watched_, false);
  lock.unlock();
  if (const auto pool = watched ? helpers_.lock() : nullptr) pool->wake_helpers();
}

void coroutine_steps::task_ended() noexcept {
  std::vector<awaited_work> forgotten;
  const std::lock_guard lock(guard_);
  coroutine_ = nullptr;
  forgotten.swap(awaited_);
}

void coroutine_steps::note_awaited(awaited_work work) noexcept {
  if (coroutine_ == nullptr) return;
  try {
    if (awaited_.size() == awaited_.capacity()) {
      std::erase_if(awaited_, is_over);
      awaited_.reserve(2 * awaited_.size());  // Or each new one would pay for a search.
    }
    awaited_.push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    // Ignored: it is then left to the other workers.
  }
}

void coroutine_steps::forget_what_has_ended() noexcept {
  while (!awaited_.empty() && is_over(awaited_.back())) awaited_.pop_back();
}

std::optional<awaited_work> coroutine_steps::awaited(std::size_t index) noexcept {
  const std::lock_guard lock(guard_);
  if (running_ || index >= awaited_.size()) return std::nullopt;
  return awaited_[index];
}

void note_awaited(task_record& awaited) noexcept {
  if (coroutine_steps* steps = followed_steps()) steps->note_awaited({.task = record_ptr(awaited)});
}

}  // namespace millrace::detail
