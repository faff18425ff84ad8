#include "io/reactor.hpp"

#include "core/task/uncaught.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

namespace millrace::detail {

void reactor::attach(io_driver& driver) noexcept {
  const std::lock_guard lock(driver_guard_);
  driver_ = &driver;
}

void reactor::detach() noexcept {
  const std::lock_guard lock(driver_guard_);
  driver_ = nullptr;
}

bool reactor::has_io_objects() const noexcept {
  const std::lock_guard lock(driver_guard_);
  return driver_ != nullptr && driver_->has_io_objects();
}

poll_result reactor::poll(poller who) noexcept {
  pollers_.count_poll(who);
  poll_result result;
  // An operation may be behind a wake-up or an alarm. A second wake-up shows that the whole queue has run.
  for (int wakeups = 0; wakeups < 2;) {
    const found kind = run(who, false, never, result);
    if (kind == found::nothing || kind == found::operation) break;
    if (kind != found::wakeup) continue;
    pass_wakeup_on();
    ++wakeups;
  }
  if (!result.ran_operation && work_guard_released_.load(relaxed))
    result.ran_out_of_work = restart_if_stopped();
  return result;
}

poll_result reactor::wait(poller who, parker& sleeper, time_point real_deadline,
                          time_point awake_until) noexcept {
  pollers_.count_poll(who);
  poll_result result;
  bool waited = false;
  found kind = found::nothing;
  const bool unparked = sleeper.park_in([&] {
    waited = true;
    if (awake_until != time_point::min()) {
      kind = keep_polling(who, sleeper, std::min(awake_until, real_deadline), result);
      if (kind != found::nothing || sleeper.is_unparked()) return;
    }
    kind = run(who, true, real_deadline, result);
  });
  if (!waited) return result;
  if (unparked) answers_.fetch_add(1);
  if (kind == found::nothing) result.ran_out_of_work = restart_if_stopped();

  // Waiting again at once would find the same obstacle, or take the wake-up from the thread that needs it.
  const bool in_the_way = kind == found::wakeup ? pass_wakeup_on() : kind == found::nothing;
  if (in_the_way && !unparked && !result.ran_out_of_work) step_aside(sleeper, real_deadline);
  return result;
}

/// Gives up once the work guard is released, since only a wait tells a stopped driver from an idle one.
reactor::found reactor::keep_polling(poller who, const parker& sleeper, time_point until,
                                     poll_result& result) noexcept {
  while (!sleeper.is_unparked() && !work_guard_released_.load(relaxed) && os::now() < until) {
    if (const found kind = run(who, false, never, result); kind != found::nothing) return kind;
    pollers_.count_poll(who);  // Or the I/O thread would take over the reactor, and sleep in it.
  }
  return found::nothing;
}

/// Pauses, for longer each time that no interrupt was answered meanwhile, as that thread is probably stuck.
void reactor::step_aside(parker& sleeper, time_point real_deadline) const noexcept {
  constexpr std::chrono::microseconds shortest{100}, longest{1000};
  struct last_pause {
    std::int64_t answers = -1;
    std::chrono::microseconds length{};
  };
  last_pause& last = per_thread<last_pause>();
  const std::int64_t answered = answers_.load();
  last = {answered, answered == last.answers ? std::min(2 * last.length, longest) : shortest};
  sleeper.park_punctually(std::min(real_deadline, os::now() + last.length));
}

reactor::found reactor::run(poller who, bool waits, time_point real_deadline, poll_result& result) noexcept {
  if (!pollers_.try_enter(who)) return found::nothing;
  bool ran = true;
  try {
    ran = waits && set_alarm(real_deadline) ? driver_->run_one() : driver_->poll_one();
  } catch (...) {
    result.error = caught_exception();
  }
  const found kind = std::exchange(per_thread<running_operation>(), {}).kind;
  result.ran_operation = ran && kind == found::operation;
  const std::uint64_t operations = pollers_.leave(who, result.ran_operation);
  // Not after every operation, or two busy workers would pass this cache line back and forth.
  if (result.ran_operation && (waits || operations % 32 == 0)) last_poller_.store(who.worker, relaxed);
  return ran ? kind : found::nothing;
}

void reactor::interrupt() noexcept {
  interrupts_.fetch_add(1);
  post_wakeup();
}

void reactor::post_wakeup() noexcept {
  if (wakeup_queued_.exchange(true)) return;
  const std::lock_guard lock(driver_guard_);
  if (driver_ != nullptr) driver_->post_wakeup();
}

void reactor::wakeup_arrived() noexcept {
  per_thread<running_operation>().kind = found::wakeup;
  wakeup_queued_.store(false);
}

[[gnu::noinline]] bool reactor::pass_wakeup_on() noexcept {
  if (!has_unanswered_interrupt()) return false;
  post_wakeup();
  return true;
}

/// An earlier alarm is left alone, which saves a system call. Returns false if no alarm could be set.
bool reactor::set_alarm(time_point real_deadline) noexcept {
  if (real_deadline == never) return true;
  const std::lock_guard lock(driver_guard_);
  if (work_guard_released_.load(relaxed) || alarm_ <= real_deadline) return true;
  try {
    alarm_ = never;
    driver_->set_alarm(real_deadline);
    alarm_ = real_deadline;
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void reactor::alarm_ended(bool rang) noexcept {
  per_thread<running_operation>().kind = found::alarm;
  const std::lock_guard lock(driver_guard_);
  if (rang) alarm_ = never;
}

void reactor::release_work_guard() noexcept {
  const std::lock_guard lock(driver_guard_);
  if (driver_ == nullptr) return;
  work_guard_released_.store(true, relaxed);
  alarm_ = never;
  driver_->set_alarm(never);
  driver_->release_work_guard();
}

[[gnu::noinline]] bool reactor::restart_if_stopped() noexcept {
  if (!pollers_.try_close()) return false;
  std::unique_lock lock(driver_guard_);
  const bool restarted = driver_ != nullptr && driver_->restart_if_stopped();
  if (restarted) work_guard_released_.store(false, relaxed);
  lock.unlock();
  pollers_.open();
  return restarted;
}

}  // namespace millrace::detail
