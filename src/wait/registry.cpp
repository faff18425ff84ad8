#include "wait/registry.hpp"

#include "policy/spares.hpp"
#include "sync/review_alarm.hpp"
#include "sync/spinning.hpp"
#include "wait/review.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace millrace::detail {
namespace {

struct numbered_thread {
  std::uint32_t number = 0;
};

}  // namespace

void wait_registry::block(blocked_wait& wait, time_point real_time) noexcept {
  review_alarm& alarm = review_alarm::of_process();
  std::unique_lock lock = lock_after_spinning(guard_);
  link(wait);
  bool is_unreviewed = wait.has_needs();
  while (!wait.ruling.error && !wait.subject->can_go_on()) {
    const time_point now = os::now();
    if (now >= real_time) break;
    if (std::exchange(is_unreviewed, false) ? alarm.allows_or_requests(now)
                                            : keeper_ == &wait && alarm.due() <= now) {
      if (const wait_host* failed = review_waits(wait, lock, nullptr)) review_waits(wait, lock, failed);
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
  waits_.push_back(wait.link, wait);
  if (keeper_ == nullptr || keeper_->is_reviewing) choose_keeper();
}

void wait_registry::unlink(blocked_wait& wait, std::unique_lock<mutex>& lock) noexcept {
  wait.link.unlink();
  if (keeper_ == &wait) choose_keeper();
  if (wait.kept) {
    wait.subject = nullptr;
    lock.unlock();
    for (parker for_good;;) for_good.park();
  }
  if (thread_status* own = thread_status::own()) own->wait = wait.outer;
  tell_observers();
}

/// The newest, which is likely to stay longest. One that is reviewing may be held up in user code.
void wait_registry::choose_keeper() noexcept {
  const blocked_wait* chosen = waits_.back();
  if (chosen != nullptr && chosen->is_reviewing) {
    if (const auto* other = waits_.find([](const blocked_wait& wait) { return !wait.is_reviewing; }))
      chosen = other;
  }
  if (std::exchange(keeper_, chosen) == chosen) return;
  review_alarm::of_process().set_keeper(chosen != nullptr ? &chosen->subject->wakeup : nullptr);
}

/// Returns the pool for which no spare could be started, if any.
const wait_host* wait_registry::review_waits(blocked_wait& own, std::unique_lock<mutex>& lock,
                                             const wait_host* lacks_threads) noexcept {
  review_alarm& alarm = review_alarm::of_process();
  std::optional<review> current(std::in_place);
  alarm.review_began();
  const time_point again = current->decide(waits_, lacks_threads);
  alarm.pause_for(current->pause());
  if (again != never) alarm.request(again);

  const bool acts = current->has_actions();
  own.is_reviewing = true;
  if (acts && keeper_ == &own) choose_keeper();
  ++reviews_acting_;
  lock.unlock();
  const wait_host* failed = current->act();
  current.reset();
  lock = lock_after_spinning(guard_);
  --reviews_acting_;
  own.is_reviewing = false;
  if (keeper_->is_reviewing) choose_keeper();
  if (acts && failed == nullptr) alarm.request();
  return failed;
}

bool wait_registry::is_settled() const noexcept {
  return reviews_acting_ == 0 && review_alarm::of_process().wanted() > os::now() + coroutine_presumption;
}

void wait_registry::add(observer& added) noexcept {
  const std::lock_guard lock(guard_);
  observers_.push_back(added.link, added);
}

void wait_registry::remove(observer& removed) noexcept {
  const std::lock_guard lock(guard_);
  removed.link.unlink();
}

void wait_registry::tell_observers() const noexcept {
  observers_.for_each([](const observer& next) { next.pool.waits_changed(); });
}

std::uint32_t wait_registry::thread_number() noexcept {
  std::uint32_t& number = per_thread<numbered_thread>().number;
  while (number == 0) number = threads_numbered_.fetch_add(1, relaxed);
  return number;
}

}  // namespace millrace::detail
