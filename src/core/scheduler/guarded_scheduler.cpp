#include "core/scheduler/guarded_scheduler.hpp"

namespace millrace::detail {

void guarded_scheduler::end_event(std::unique_lock<mutex>& lock, bool may_run_user_code) noexcept {
  if (std::exchange(scheduler_.changed_nothing_, false)) return;
  const effects wanted = scheduler_.end_event(may_run_user_code);
  // Unpark these under the lock, which guards the list of sleepers.
  if (wanted.unpark_all) {
    for (worker* sleeper : scheduler_.workers().asleep()) sleeper->wakeup.unpark();
  }
  ++changes_;
  if (awaiting_change_ != 0 || (wanted.may_be_idle && awaiting_idleness_ != 0) ||
      (wanted.may_have_ended && awaiting_idleness_ + awaiting_termination_ != 0)) {
    changed_.notify_all();
  }
  lock.unlock();

  for (parker* sleeper : wanted.unpark) {
    if (sleeper != nullptr) sleeper->unpark();
  }
  if (wanted.need_runner()) runner_.run(wanted);
}

void guarded_scheduler::wait(std::unique_lock<mutex>& lock, awaited_change change, time_point real_deadline) {
  std::size_t& waiting = change == awaited_change::idleness ? awaiting_idleness_ : awaiting_termination_;
  ++waiting;
  os::wait(changed_, lock, real_deadline);
  --waiting;
}

std::uint64_t guarded_scheduler::changes() const noexcept {
  const std::lock_guard lock(guard_);
  return changes_;
}

void guarded_scheduler::count_change() noexcept {
  const std::lock_guard lock(guard_);
  ++changes_;
  changed_.notify_all();
}

void guarded_scheduler::wait_for_change(std::uint64_t seen, time_point real_deadline) {
  std::unique_lock lock(guard_);
  ++awaiting_change_;
  while (changes_ == seen && os::now() < real_deadline) os::wait(changed_, lock, real_deadline);
  --awaiting_change_;
}

}  // namespace millrace::detail
