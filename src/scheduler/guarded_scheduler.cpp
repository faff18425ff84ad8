#include "scheduler/guarded_scheduler.hpp"

namespace millrace::detail {

void guarded_scheduler::end_event(std::unique_lock<mutex>& lock, bool may_run_user_code) noexcept {
  if (std::exchange(scheduler_.changed_nothing_, false)) return;
  const effects wanted = scheduler_.end_event(may_run_user_code);
  // Any number may be asleep, and only the lock keeps their list still.
  if (wanted.unpark_all) {
    for (worker* sleeper : scheduler_.workers().asleep()) sleeper->wakeup.unpark();
  }
  if ((wanted.may_be_idle && awaiting_idleness_ != 0) ||
      (wanted.may_have_ended && awaiting_idleness_ + awaiting_termination_ != 0)) {
    changed_.notify_all();
  }
  lock.unlock();

  for (worker* sleeper : wanted.unpark) {
    if (sleeper != nullptr) sleeper->wakeup.unpark();
  }
  if (wanted.need_runtime()) runner_.run(wanted);
}

void guarded_scheduler::wait(std::unique_lock<mutex>& lock, awaited_change change, time_point real_deadline) {
  std::size_t& waiting = change == awaited_change::idleness ? awaiting_idleness_ : awaiting_termination_;
  ++waiting;
  const bool may_go_on = wait_status::during(real_deadline, [&] { os::wait(changed_, lock, real_deadline); });
  --waiting;
  if (may_go_on) return;
  lock.unlock();
  wait_status::sleep_for_good();
}

}  // namespace millrace::detail
