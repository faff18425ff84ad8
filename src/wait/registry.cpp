#include "wait/registry.hpp"

#include "base/review_alarm.hpp"
#include "wait/review.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

namespace millrace::detail {
namespace {

struct registry_user {
  std::size_t surveys = 0;
};

}  // namespace

void wait_registry::block(blocked_wait& wait, time_point real_time) noexcept {
  review_alarm& alarm = review_alarm::of_process();
  std::unique_lock lock = lock_after_spinning(guard_);
  link(wait);
  if (wait.is_blocked()) review_or_request(wait.worker_of, &wait, lock);
  while (!wait.is_resuming && !wait.ruling && !wait.subject->can_go_on()) {
    const time_point now = os::now();
    if (now >= real_time) break;
    if (keeper_ == &wait && alarm.due() <= now) {
      review_waits(nullptr, &wait, lock);
      continue;
    }
    const time_point wake_at = keeper_ == &wait ? std::min(real_time, alarm.due()) : real_time;
    tell_observers();
    lock.unlock();
    wait.subject->wakeup.park_until(wake_at);
    lock = lock_after_spinning(guard_);
  }
  unlink(wait, lock);
}

void wait_registry::review_pool(pool_core& pool) noexcept {
  std::unique_lock lock = lock_after_spinning(guard_);
  review_or_request(&pool, nullptr, lock);
  tell_observers();
}

void wait_registry::begin_survey() noexcept {
  surveys_.fetch_add(1);
  ++per_thread<registry_user>().surveys;
}

void wait_registry::end_survey() noexcept {
  --per_thread<registry_user>().surveys;
  surveys_.fetch_sub(1);
}

void wait_registry::wait_for_surveys() noexcept {
  const std::size_t own = per_thread<registry_user>().surveys;
  if (surveys_.load() == own) return;
  awaiting_surveys_.fetch_add(1);
  surveys_.fetch_sub(own);  // Or two threads that are here would wait for each other.
  for (backoff pause; surveys_.load() != 0;) pause.wait();
  surveys_.fetch_add(own);
  awaiting_surveys_.fetch_sub(1);
}

wait_registry::visit::visit() noexcept {
  for (backoff pause; registry_.awaiting_surveys_.load() != 0 && per_thread<registry_user>().surveys == 0;)
    pause.wait();
  registry_.begin_survey();
}

wait_registry::visit::~visit() { registry_.end_survey(); }

void wait_registry::enter(blocked_wait& wait) noexcept {
  const std::lock_guard lock(guard_);
  link(wait);
}

void wait_registry::leave(blocked_wait& wait) noexcept {
  std::unique_lock lock(guard_);
  unlink(wait, lock);
}

void wait_registry::link(blocked_wait& wait) noexcept {
  if (thread_status* own = thread_status::own()) {
    wait.outer = std::exchange(own->wait, &wait);
    ++own->times_blocked;
  }
  if (!wait.has_needs()) return;
  waits_.push_back(wait);
  if (keeper_ == nullptr || keeper_->is_reviewing) choose_keeper();
}

void wait_registry::unlink(blocked_wait& wait, std::unique_lock<mutex>& lock) noexcept {
  wait.link.unlink();
  if (keeper_ == &wait) choose_keeper();
  if (wait.frozen_at_exit) {
    wait.subject = nullptr;
    lock.unlock();
    for (parker never_woken;;) never_woken.park();
  }
  if (thread_status* own = thread_status::own()) own->wait = wait.outer;
  tell_observers();
}

/// Prefers the newest wait, which is likely to stay longest. One that is reviewing may be stuck in user code.
void wait_registry::choose_keeper() noexcept {
  const blocked_wait* chosen = waits_.empty() ? nullptr : &waits_.back();
  if (chosen != nullptr && chosen->is_reviewing) {
    if (const auto other = std::ranges::find(waits_, false, &blocked_wait::is_reviewing);
        other != waits_.end())
      chosen = &*other;
  }
  if (std::exchange(keeper_, chosen) == chosen) return;
  review_alarm::of_process().set_keeper(chosen != nullptr ? &chosen->subject->wakeup : nullptr);
}

void wait_registry::review_or_request(pool_core* pool, blocked_wait* own,
                                      std::unique_lock<mutex>& lock) noexcept {
  if (pool != nullptr && os::now() >= spares_of(*pool).reviews_pause_until)
    return review_waits(pool, own, lock);
  review_alarm::of_process().request(pool != nullptr ? spares_of(*pool).reviews_pause_until
                                                     : time_point::min());
}

void wait_registry::review_waits(pool_core* pool, blocked_wait* own, std::unique_lock<mutex>& lock) noexcept {
  review_alarm& alarm = review_alarm::of_process();
  if (pool == nullptr) alarm.review_began();
  ++reviews_acting_;
  if (own != nullptr) own->is_reviewing = true;
  // Repeats once if a thread factory fails, to decide which wait must then give up.
  for (std::shared_ptr<task_owner> lacks_threads;;) {
    std::optional<review> current(std::in_place);
    begin_survey();
    const time_point again = current->decide(waits_, pool, pool_core::of(lacks_threads.get()));
    if (pool != nullptr) {
      spares_of(*pool).reviews_pause_until = current->pause_until();
    } else {
      alarm.pause_until(current->pause_until());
    }
    if (again != never) alarm.request(again);
    if (current->has_actions() && keeper_ != nullptr && keeper_->is_reviewing) choose_keeper();

    lock.unlock();
    std::shared_ptr<task_owner> needs_spare = current->act();
    current.reset();
    end_survey();
    const bool failed = needs_spare && !spares_of(pool_core::of(*needs_spare)).start_thread();
    const bool goes_on = failed && !lacks_threads;
    lacks_threads = goes_on ? std::move(needs_spare) : nullptr;
    needs_spare.reset();
    lock = lock_after_spinning(guard_);
    if (!goes_on) break;
  }
  if (own != nullptr) own->is_reviewing = false;
  --reviews_acting_;
  if (keeper_ != nullptr && keeper_->is_reviewing) choose_keeper();
}

bool wait_registry::is_settled() const noexcept {
  return reviews_acting_ == 0 && review_alarm::of_process().wanted() > os::now() + coroutine_presumption;
}

void wait_registry::add(observer& added) noexcept {
  const std::lock_guard lock(guard_);
  observers_.push_back(added);
}

void wait_registry::remove(observer& removed) noexcept {
  const std::lock_guard lock(guard_);
  removed.link.unlink();
}

void wait_registry::tell_observers() const noexcept {
  for (const observer& next : observers_) next.pool.guarded().count_change();
}

}  // namespace millrace::detail
