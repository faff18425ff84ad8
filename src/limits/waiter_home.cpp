#include "limits/waiter_home.hpp"

#include "base/os/os.hpp"

#include <algorithm>
#include <mutex>

namespace millrace::detail {
namespace {

/// Its address tells one thread from another.
struct sender_mark {};

}  // namespace

bool waiter_home::add(const std::shared_ptr<limiter_waiter>& newcomer) {
  const std::lock_guard lock(guard_);
  if (closed_) return false;
  newcomer->place_at_home_ = waiting_.insert(waiting_.end(), newcomer);
  return true;
}

bool waiter_home::begin_delivery(limiter_waiter& subject) noexcept {
  const std::lock_guard lock(guard_);
  if (closed_) return false;
  subject.sender_ = &per_thread<sender_mark>();
  being_told_.splice(being_told_.end(), waiting_, subject.place_at_home_);
  return true;
}

void waiter_home::end_delivery(limiter_waiter& subject) noexcept {
  const std::lock_guard lock(guard_);
  being_told_.erase(subject.place_at_home_);
  if (closed_) delivery_ended_.notify_all();
}

void waiter_home::close() noexcept {
  // A delivery on this thread may have destroyed the last owner of the context.
  const auto told_here = [](const auto& subject) { return subject->sender_ == &per_thread<sender_mark>(); };
  limiter_waiters abandoned;
  std::unique_lock lock(guard_);
  closed_ = true;
  abandoned.swap(waiting_);
  while (!std::ranges::all_of(being_told_, told_here)) os::wait(delivery_ended_, lock, never);
  lock.unlock();
  // From the back, so that none is granted a permit because one ahead of it has left.
  for (; !abandoned.empty(); abandoned.pop_back()) {
    abandoned.back()->cancel();
    abandoned.back()->abandon();
  }
}

std::shared_ptr<waiter_home> make_waiter_home() { return std::make_shared<waiter_home>(); }

void close_waiter_home(waiter_home& home) noexcept { home.close(); }

}  // namespace millrace::detail
