#pragma once

#include <millrace/clock.hpp>
#include <millrace/dump.hpp>
#include <millrace/observer.hpp>
#include <millrace/queues.hpp>
#include <millrace/rejection.hpp>
#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// A value for `queue_capacity`, as is `unbounded`.
inline constexpr std::size_t handoff = 0;

/// The most that `max_threads` may be.
inline constexpr std::size_t thread_limit = 65'536;

/// What a pool above its core size tries first when no worker is idle.
enum class growth {
  queue_first,  ///< Queues, and adds a worker only when the queue is full.
  eager,        ///< Adds a worker, and queues only at `max_threads`.
  adaptive  ///< Queues, and adds workers while those it has are blocked and more of them finish more work.
};

std::string_view to_string(growth grow) noexcept;

/// What follows when an exception escapes from a handler, or from a task that has no future or token.
enum class after_throw {
  replace_worker,  ///< `on_uncaught` is told, and the worker goes on with a fresh thread.
  keep_worker,     ///< `on_uncaught` is told, and the thread goes on, with its thread-locals.
  terminate        ///< `std::terminate()` at the throw, so that a core dump has the frame that threw.
};

/// An empty threshold turns its check off.
struct watchdog_options {
  std::optional<std::chrono::nanoseconds> long_task = std::chrono::seconds(10);
  /// Work has waited this long, and for as long no worker has started anything, or its key has not moved.
  std::optional<std::chrono::nanoseconds> stalled_backlog = std::chrono::seconds(10);
  std::optional<std::size_t> handler_backlog = 100'000;
  /// Runs on the deadline thread, so it should not block. Default: one line on stderr.
  std::function<void(const watchdog_report&)> on_report{};
  /// Tasks have waited for each other, in a cycle, this long.
  std::optional<std::chrono::nanoseconds> deadlock = std::chrono::seconds(10);
  /// The oldest of the suspended coroutine tasks that have one name and origin has been so this long.
  std::optional<std::chrono::nanoseconds> long_suspension{};
};

/// Once every task has waited longer than `target` for a whole `interval`, those that have are dropped with
/// `errc::expired`, until an `interval` passes without one.
struct shedding_options {
  std::chrono::nanoseconds target = std::chrono::milliseconds(5);
  std::chrono::nanoseconds interval = std::chrono::milliseconds(100);
};

struct pool_options {
  std::string name{};                         ///< Default "pool-<k>". Threads are "<name>-<n>".
  std::optional<std::size_t> core_threads{};  ///< Default: `available_cpus()`, at most `max_threads`.
  std::optional<std::size_t> max_threads{};   ///< Default: `core_threads`, at least 1.
  std::chrono::nanoseconds keep_alive = std::chrono::seconds(60);  ///< Idle time after which a worker leaves.
  bool allow_core_timeout = false;                                 ///< Whether core workers leave too.
  std::size_t queue_capacity = 1024;  ///< Exact. Memory follows the backlog, not this number.
  queue_factory queue = queues::fifo();
  rejection_policy on_full = rejection::abort();
  growth grow = growth::queue_first;
  thread_factory threads = native_threads();
  /// Hears of each exception that has nowhere else to go. Default: one line on stderr.
  std::function<void(std::exception_ptr)> on_uncaught{};
  std::vector<std::shared_ptr<observer>> observers{};
  /// Wraps the body of each task, on the submitting thread. A periodic task is wrapped once, and its wrapper
  /// is called for every run.
  std::function<task(task)> decorate{};
  std::shared_ptr<clock_source> clock{};  ///< Default: `std::chrono::steady_clock`.
  std::size_t max_waiters = 65'536;       ///< Producers that may wait for room.
  std::size_t max_coroutines = 65'536;    ///< Coroutine tasks that are accepted and have not ended.
  bool timing = false;                    ///< Keeps the histograms of `timing()`.
  std::optional<watchdog_options> watchdog{};
  std::optional<shedding_options> shedding{};
  std::size_t max_per_key = unbounded;  ///< Tasks that may wait under one key. One more is `saturated`.
  after_throw on_throw = after_throw::replace_worker;
  /// How long one idle worker goes on polling before it sleeps. It keeps a processor busy meanwhile.
  std::chrono::nanoseconds busy_poll{};
  stack_reader stacks{};  ///< For `long_task` reports, and for dumps that ask for them.
};

struct schedule_options {
  std::size_t max_scheduled = 10'000'000;
  bool run_delayed_after_shutdown = true;
  bool run_periodic_after_shutdown = false;
};

/// The settings that `reconfigure()` changes. An empty one stays as it is.
struct pool_update {
  std::optional<std::size_t> core_threads{};
  std::optional<std::size_t> max_threads{};
  std::optional<std::chrono::nanoseconds> keep_alive{};
  std::optional<bool> allow_core_timeout{};
  std::optional<std::size_t> queue_capacity{};
  std::optional<rejection_policy> on_full{};
  std::optional<growth> grow{};
  std::optional<thread_factory> threads{};
};

/// The settings now in force.
struct pool_config {
  std::string name{};
  std::size_t core_threads = 0;
  std::size_t max_threads = 0;
  std::chrono::nanoseconds keep_alive{};
  bool allow_core_timeout = false;
  std::size_t queue_capacity = 0;
  rejection_policy on_full{};
  growth grow = growth::queue_first;
  thread_factory threads{};
  std::size_t max_waiters = 0;
  std::size_t max_coroutines = 0;
  bool timing = false;
};

}  // namespace millrace
