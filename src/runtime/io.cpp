#include "runtime/io.hpp"

#include "runtime/thread_context.hpp"

#include <millrace/detail/io_driver.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <exception>
#include <utility>

namespace millrace::detail {
namespace {

poller this_poller(const pool_core& pool) noexcept {
  const worker* self = this_worker(pool);
  return {self != nullptr ? self->index : poller::no_worker, pool.signalled(signal::io_in_order)};
}

[[gnu::noinline]] void report_rare_result(pool_core& pool, const poll_result& result) noexcept {
  if (result.ran_out_of_work) pool.update([](scheduler& state) { state.context_restarted(); });
  if (!result.error) return;
  pool.report(result.error);
  if (pool.terminates_on_throw()) std::terminate();
}

/// Returns the phase in which the operation left this thread.
io_phase leave_reactor(pool_core& pool, const poll_result& result) noexcept {
  const io_phase phase = std::exchange(this_thread().io, io_phase::outside);
  if (result.error || result.ran_out_of_work) [[unlikely]]
    report_rare_result(pool, result);
  return phase;
}

/// True if there was one.
bool interrupt_fallbacks(pool_core& pool) noexcept {
  const bool io_thread = pool.io_thread().sleeper().unpark_from_other_wait();
  return pool.runner().wakeup.unpark_from_other_wait() || io_thread;
}

bool wait_until(time_point real_deadline, std::predicate auto done) noexcept {
  for (backoff patience; !done(); patience.wait()) {
    if (os::now() >= real_deadline) return false;
  }
  return true;
}

}  // namespace

void run_in_host_frame(const pool_core& pool, task body) noexcept {
  try {
    if (pool.host().run_in_frame != nullptr) pool.host().run_in_frame(body);
  } catch (...) {
    // Ignored: a frame that can fail to open only makes the body faster.
  }
  if (body) body();
}

void mark_io_started(pool_core& pool) noexcept {
  if (!pool.signalled(signal::io)) pool.update_quietly([](scheduler& state) { state.io_started(); });
}

void wakeup_arrived(pool_core& pool) noexcept { pool.io().wakeup_arrived(); }

void alarm_ended(pool_core& pool, bool rang) noexcept {
  pool.io().alarm_ended(rang);
  if (rang) pool.update_quietly([self = this_worker(pool)](scheduler& state) { state.wake_poller(self); });
}

bool poll_io(pool_core& pool) noexcept {
  this_thread().io = io_phase::polling;
  const poll_result result = pool.io().poll(this_poller(pool));
  leave_reactor(pool, result);
  return result.ran_operation;
}

io_wait_end wait_for_io(pool_core& pool, parker& sleeper, time_point real_deadline) noexcept {
  const io_phase phase = this_worker(pool) != nullptr ? io_phase::idle_poller : io_phase::polling;
  this_thread().io = phase;
  const poll_result result = pool.io().wait(this_poller(pool), sleeper, real_deadline);
  if (leave_reactor(pool, result) != phase) return io_wait_end::running;
  if (!result.ran_operation) return io_wait_end::nothing;
  mark_io_started(pool);
  return io_wait_end::operation;
}

void recall_fallbacks(pool_core& pool, time_point real_deadline) noexcept {
  // One that has ignored an earlier interrupt is inside an operation that blocks.
  if (pool.io().has_unanswered_interrupt() || !interrupt_fallbacks(pool)) return;
  wait_until(real_deadline, [&] { return !pool.io().has_unanswered_interrupt(); });
}

bool io_is_idle(pool_core& pool, time_point real_deadline) noexcept {
  if (!pool.demand_for_io().is_started() && !pool.signalled(signal::io)) return true;
  const time_point give_up = std::max(real_deadline, os::now() + time_to_answer);
  reactor& io = pool.io();
  const auto stopping = [&] { return pool.signalled(signal::stopping); };
  const auto settle = [&] {
    return wait_until(
        give_up, [&] { return stopping() || (!io.has_queued_wakeup() && !io.has_unanswered_interrupt()); });
  };

  const std::uint64_t operations = io.operations_run();
  if (stopping() || !settle()) return stopping();
  // The reactor queues what the kernel has ready behind the first wake-up, and so ahead of the second.
  for (int round = 0; round < 2; ++round) {
    io.post_wakeup();
    if (!settle()) return false;
  }
  // Every operation that was ready has now begun. Those on threads that look idle may not have ended.
  interrupt_fallbacks(pool);
  pool.update_quietly([](scheduler& state) { state.wake_poller(nullptr); });
  return settle() && io.operations_run() == operations;
}

}  // namespace millrace::detail
