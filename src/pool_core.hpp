#pragma once

#include "admission/shedder.hpp"
#include "admission/waiting_line.hpp"
#include "insight/hooks.hpp"
#include "insight/ledger.hpp"
#include "insight/watchdog.hpp"
#include "lanes/fifo_lane.hpp"
#include "time/alarm_clock.hpp"
#include "time/delay_queue.hpp"
#include "time/pool_clock.hpp"
#include "workers/roster.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/options.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <unordered_set>

namespace millrace::detail {

/// The bits of `pool_core::signals`: what sends a thread from its fast path to the pool's lock.
///
/// No wake-up is lost, because each side writes before it reads. A thread that pushes or pops reads the
/// signals afterwards, and one that raises a signal then calls the lane's `synced_size()`.
namespace signal {
inline constexpr std::uint32_t unattended =
    1;  ///< New work would go unseen unless a worker is woken or started.
inline constexpr std::uint32_t understaffed =
    2;                                         ///< New work may call for a new worker even if there is room.
inline constexpr std::uint32_t waiters = 4;    ///< Producers wait for room.
inline constexpr std::uint32_t closing = 8;    ///< The state is `shutdown` or later.
inline constexpr std::uint32_t stopping = 16;  ///< The state is `stop` or later.
inline constexpr std::uint32_t surplus = 32;   ///< More workers live than `max_threads` now allows.
inline constexpr std::uint32_t deserted = 64;  ///< No worker lives.
}  // namespace signal

/// The state of a pool. The other files of src/ are functions over it; one that takes a `pool_lock` needs it
/// held, and says so if it lets go of it meanwhile.
///
/// Locks nest in this order: a clock's, the pool's, then any one of a lane's, a record's and the alarms'.
struct pool_core : std::enable_shared_from_this<pool_core> {
  pool_core(pool_config settings, pool_options& options, schedule_options scheduling, pool_host lent);
  ~pool_core();

  [[nodiscard]] run_state state() const noexcept { return static_cast<run_state>(state_word.load() >> 32U); }
  [[nodiscard]] bool signalled(std::uint32_t bits) const noexcept {
    return (signals.load(relaxed) & bits) != 0;
  }
  [[gnu::always_inline]] bool try_push_task(task& work) const {
    return fifo_tasks != nullptr ? fifo_tasks->try_push(work) : tasks->try_push(work);
  }
  [[gnu::always_inline]] bool try_pop_task(task& out) const noexcept {
    return fifo_tasks != nullptr ? fifo_tasks->try_pop(out) : tasks->try_pop(out);
  }
  /// As lane::trim(), for both lanes.
  time_point trim(time_point real_now) noexcept {
    return std::min(tasks->trim(real_now), handlers.trim(real_now));
  }
  /// The pool's name and sizes, for errors. Needs no lock.
  [[nodiscard]] pool_description describe() const noexcept;
  void set_description(pool_description text) noexcept;

  // Fixed at construction.
  const pool_host host;
  const schedule_options schedule_limits;
  const hooks reports;
  const pool_clock clock;
  const std::function<task(task)> decorate;
  const std::shared_ptr<const os::thread_heritage> heritage;
  const bool measured;      ///< Work carries the time at which it was queued.
  const bool instrumented;  ///< Measured or observed.
  const std::unique_ptr<lane> tasks;
  fifo_lane* const fifo_tasks;  ///< The same if it is of the default kind, which the fast paths inline.
  const std::shared_ptr<alarm_clock> alarms;
  std::stop_source shutdown_requests, stop_requests;

  // Written under the lock, and read by the fast paths without it.
  alignas(line_size) atomic<std::uint32_t> signals{0};
  atomic<time_point::rep> next_due{never.time_since_epoch().count()};

  fifo_lane handlers;

  /// Twice the number of tracked executors, plus one once the pool is closing.
  alignas(line_size) atomic<std::size_t> tracked{0};

  alignas(line_size) drop_counts drops;
  std::optional<shedder> shedding;

  alignas(line_size) mutex guard;  // Guards all below.
  condition changed;               ///< For those who wait for idleness or termination.
  std::size_t watchers = 0;        ///< How many of them there are.

  /// The run state above the worker count. May be read without the lock.
  atomic<std::uint64_t> state_word{0};
  pool_config config;  ///< Its name never changes, and may be read without the lock.
  roster workers;
  std::size_t handler_limit = unbounded;  ///< What `handlers` was last told.

  waiting_line waiters;
  std::uint64_t tickets = 0;
  bool admitting = false;       ///< A thread is letting waiters in. One at a time keeps their order.
  bool wants_admitter = false;  ///< That thread has left the rest to an idle worker.

  delay_queue delayed;                           ///< Always has room for every series.
  std::map<std::uint64_t, task_record*> series;  ///< Those that are waiting or running, by ticket.
  alarm_id growth_alarm;

  std::size_t coroutines = 0;  ///< Coroutine tasks that are accepted and have not ended.
  std::unordered_set<task_record*> live_coroutines;  ///< Those that have started.
  ledger coroutine_counts;
  tally never_queued;  ///< Handed to a new worker, or expired on arrival. Added to without the lock.

  std::optional<watchdog_state> watchdog;  ///< Whether there is one, and its options, never change.

  struct termination_request {
    std::shared_ptr<notice> terminated;
    alarm_id deadline;
  };
  std::map<std::uint64_t, termination_request> termination_requests;  ///< By ticket.
  std::size_t closers = 0;  ///< Threads still clearing up after a shutdown call. They hold off termination.
  const thread_context* tidier = nullptr;  ///< The thread that calls `on_terminated`.
  bool destroying = false;
  atomic<bool> destroyed{false};

 private:
  mutable spin_lock description_guard_;
  pool_description description_;
  clock_subscription clock_jumps_;  // Last, so that its callback sees a whole pool.
};

}  // namespace millrace::detail
