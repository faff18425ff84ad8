#include "io/pool_io.hpp"

#include <algorithm>
#include <concepts>
#include <exception>
#include <utility>

namespace millrace::detail {

namespace {

bool spin_until(time_point real_deadline, std::predicate auto done) noexcept {
  for (backoff pause; !done(); pause.wait()) {
    if (os::now() >= real_deadline) return false;
  }
  return true;
}

}  // namespace

pool_io::pool_io(pool_core& pool, bool timing, std::chrono::nanoseconds busy_poll)
    : runner(poller::no_worker, timing, &operations), pool_(pool), busy_(pool, busy_poll) {
  pool.set_driver(*this);
}

poller pool_io::this_poller() const noexcept {
  const worker* self = this_worker(pool_);
  return {self != nullptr ? self->index : poller::no_worker, fallbacks.polls_in_order()};
}

[[gnu::noinline]] void pool_io::report_rare_result(const poll_result& result) noexcept {
  if (result.ran_out_of_work) pool_.update([this](scheduler& /*state*/) { context.restarted(); });
  if (!result.error) return;
  pool_.report(result.error);
  if (pool_.terminates_on_throw()) std::terminate();
}

/// Returns the phase in which the operation left this thread.
io_phase pool_io::leave_reactor(const poll_result& result) noexcept {
  const io_phase phase = std::exchange(this_thread().io, io_phase::outside);
  if (result.error || result.ran_out_of_work) [[unlikely]]
    report_rare_result(result);
  return phase;
}

/// Returns true if the I/O thread or the runner was waiting in the reactor.
bool pool_io::interrupt_fallbacks() noexcept {
  const bool was_waiting = io_thread.sleeper().unpark_from_other_wait();
  return runner.wakeup.unpark_from_other_wait() || was_waiting;
}

void pool_io::start_polling() noexcept {
  if (pool_.signalled(signal::driver)) return;
  pool_.update_quietly([this](scheduler& state) {
    state.activate(fallbacks);
    state.start_polling();
  });
}

bool pool_io::poll() noexcept {
  this_thread().io = io_phase::polling;
  const poll_result result = operations.poll(this_poller());
  leave_reactor(result);
  return result.ran_operation;
}

driver_wait pool_io::wait(parker& sleeper, time_point real_deadline) noexcept {
  const worker* self = this_worker(pool_);
  const io_phase phase = self != nullptr ? io_phase::idle_poller : io_phase::polling;
  this_thread().io = phase;
  const time_point awake_until = self != nullptr ? busy_.ends_for(*self) : time_point::min();
  const poll_result result = operations.wait(this_poller(), sleeper, real_deadline, awake_until);
  if (leave_reactor(result) != phase) return driver_wait::running;
  if (!result.ran_operation) return driver_wait::nothing;
  start_polling();
  return driver_wait::operation;
}

void pool_io::recall_other_pollers(time_point real_deadline) noexcept {
  // A thread that has ignored an earlier interrupt is inside an operation that blocks, so do not wait for it.
  if (operations.has_unanswered_interrupt() || !interrupt_fallbacks()) return;
  spin_until(real_deadline, [this] { return !operations.has_unanswered_interrupt(); });
}

bool pool_io::is_idle(time_point real_deadline) noexcept {
  if (!demand.is_started() && !pool_.signalled(signal::driver)) return true;

  const time_point give_up = std::max(real_deadline, os::now() + time_to_answer);
  const auto stopping = [this] { return pool_.signalled(signal::stopping); };
  const auto settle = [&] {
    return spin_until(give_up, [&] {
      return stopping() || (!operations.has_queued_wakeup() && !operations.has_unanswered_interrupt());
    });
  };
  const std::uint64_t run_before = operations.operations_run();
  if (stopping() || !settle()) return stopping();

  // The reactor queues what the kernel has ready behind the first wake-up, and so ahead of the second.
  for (int round = 0; round < 2; ++round) {
    operations.post_wakeup();
    if (!settle()) return false;
  }
  // Every operation that was ready has now begun. Those on threads that look idle may not have ended.
  interrupt_fallbacks();
  pool_.update_quietly([](scheduler& state) { state.wake_poller(nullptr); });
  return settle() && operations.operations_run() == run_before;
}

void set_io_driver(pool_core& pool, io_driver& driver) noexcept { io_of(pool).operations.attach(driver); }

void wakeup_arrived(pool_core& pool) noexcept { io_of(pool).operations.wakeup_arrived(); }

void alarm_ended(pool_core& pool, bool rang) noexcept {
  io_of(pool).operations.alarm_ended(rang);
  if (rang) pool.update_quietly([self = this_worker(pool)](scheduler& state) { state.wake_poller(self); });
}

}  // namespace millrace::detail
