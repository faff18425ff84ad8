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

/// A `queue_capacity` with no queue: a task is accepted only if a worker can take it at once.
inline constexpr std::size_t handoff = 0;

/// The most that `max_threads` may be.
inline constexpr std::size_t thread_limit = 65'536;

/// What a pool above its core size tries first when no worker is idle.
enum class growth {
  queue_first,  ///< Queues, and adds a worker only when the queue is full.
  eager,        ///< Adds a worker, and queues only at `max_threads`.
  adaptive  ///< Queues, and adds workers while those it has are blocked and more of them finish more work.
};

/// The enumerator's name, in static storage. Thread-safe.
std::string_view to_string(growth grow) noexcept;

/// What follows when an exception escapes from a handler, or from a task that has no future or token.
enum class after_throw {
  replace_worker,  ///< `on_uncaught` is told, and the worker goes on with a fresh thread.
  keep_worker,     ///< `on_uncaught` is told, and the thread goes on, with its thread-locals.
  terminate        ///< `std::terminate()` at the throw, so that a core dump has the frame that threw.
};

/// When the watchdog reports stuck work. An empty threshold turns its check off. Times must be positive.
struct watchdog_options {
  /// Reports a task or handler that has run this long.
  std::optional<std::chrono::nanoseconds> long_task = std::chrono::seconds(10);
  /// Reports work that has waited this long while no worker started anything, or while it was the oldest of
  /// the tasks that are held back.
  std::optional<std::chrono::nanoseconds> stalled_backlog = std::chrono::seconds(10);
  /// Reports when this many handlers wait.
  std::optional<std::size_t> handler_backlog = 100'000;
  /// Called on the pool's deadline thread, one report at a time. The watchdog checks nothing meanwhile, so it
  /// should not block. Default: one line on stderr.
  std::function<void(const watchdog_report&)> on_report{};
  /// Reports tasks that have waited for each other, in a cycle, this long.
  std::optional<std::chrono::nanoseconds> deadlock = std::chrono::seconds(10);
  /// Reports a coroutine task that has been suspended this long, once for all with its name and origin.
  std::optional<std::chrono::nanoseconds> long_suspension{};
};

/// Keeps waits short under lasting overload. Shedding starts when every task for a whole `interval` has
/// waited longer than `target`. Workers then fail such late tasks with `errc::expired` instead of running
/// them, until the overload has passed. Both lengths must be positive.
struct shedding_options {
  /// The longest acceptable wait in the queue. Set it above the time that one task takes.
  std::chrono::nanoseconds target = std::chrono::milliseconds(5);
  /// How long the overload must last. Set it above the longest harmless burst.
  std::chrono::nanoseconds interval = std::chrono::milliseconds(100);
};

/// The settings of a new pool. The pool's constructor throws `std::invalid_argument` for a bad one.
struct pool_options {
  std::string name{};  ///< Default "pool-<k>". Threads are "<name>-<n>".
  /// Workers that stay when idle. Default: `available_cpus()`, at most `max_threads`.
  std::optional<std::size_t> core_threads{};
  /// The most workers, from 1 to `thread_limit`. Default: `core_threads`, at least 1.
  std::optional<std::size_t> max_threads{};
  /// How long a worker above the core size may idle before it leaves. Not negative.
  std::chrono::nanoseconds keep_alive = std::chrono::seconds(60);
  /// Lets idle core workers leave too. `keep_alive` must then be positive.
  bool allow_core_timeout = false;
  /// How many tasks may wait: a number, `handoff` or `unbounded`. Memory follows the backlog, not this.
  std::size_t queue_capacity = 1024;
  queue_factory queue = queues::fifo();           ///< The order in which waiting tasks run.
  rejection_policy on_full = rejection::abort();  ///< What happens to a task that cannot be admitted.
  growth grow = growth::queue_first;              ///< When workers above the core size are added.
  thread_factory threads = native_threads();      ///< Starts the workers, but not the pool's other threads.
  /// Gets each exception that has nowhere else to go, on the thread that caught it, and so perhaps on several
  /// at once. Default: one line on stderr.
  std::function<void(std::exception_ptr)> on_uncaught{};
  /// Hooks that are told of each task, handler and worker. None may be null.
  std::vector<std::shared_ptr<observer>> observers{};
  /// Wraps the body of each task, on the submitting thread, and so perhaps on several at once. What it throws
  /// goes to the submitter, and an empty result counts as `std::invalid_argument`. A periodic task is wrapped
  /// once, and its wrapper is called for every run.
  std::function<task(task)> decorate{};
  std::shared_ptr<clock_source> clock{};       ///< Default: `std::chrono::steady_clock`.
  std::size_t max_waiters = 65'536;            ///< Producers that may wait for room.
  std::size_t max_coroutines = 65'536;         ///< Limits accepted, unfinished coroutine tasks.
  bool timing = false;                         ///< Keeps the histograms of `timing()`.
  std::optional<watchdog_options> watchdog{};  ///< Reports stuck work. Off if empty.
  std::optional<shedding_options> shedding{};  ///< Drops late tasks under overload. Off if empty.
  std::size_t max_per_key = unbounded;  ///< Tasks that may wait under one key. One more is `saturated`.
  /// What an exception that no future or token receives does to its worker.
  after_throw on_throw = after_throw::replace_worker;
  /// How long one idle worker goes on polling before it sleeps. It keeps a processor busy meanwhile.
  std::chrono::nanoseconds busy_poll{};
  stack_reader stacks{};  ///< Reads stacks for `long_task` reports, and for dumps that ask. Off if empty.
};

/// The settings that a `scheduled_thread_pool_executor` adds to `pool_options`.
struct schedule_options {
  /// How many tasks may be scheduled, counting a periodic one once. One more is `errc::saturated`.
  std::size_t max_scheduled = 10'000'000;
  /// If false, `shutdown()` fails the delayed tasks that are not yet due with `errc::shut_down`.
  bool run_delayed_after_shutdown = true;
  /// If true, periodic tasks go on after `shutdown()`, until they are cancelled or the pool is stopped.
  bool run_periodic_after_shutdown = false;
};

/// The settings that `reconfigure()` changes. An empty one stays as it is.
struct pool_update {
  /// Each has the meaning and the range of the field of the same name in `pool_options`.
  std::optional<std::size_t> core_threads{};
  std::optional<std::size_t> max_threads{};
  std::optional<std::chrono::nanoseconds> keep_alive{};
  std::optional<bool> allow_core_timeout{};
  std::optional<std::size_t> queue_capacity{};
  std::optional<rejection_policy> on_full{};
  std::optional<growth> grow{};
  std::optional<thread_factory> threads{};
};

/// A copy of the settings in force. Changing it does not affect the pool.
struct pool_config {
  /// Each is the field of the same name in `pool_options`, with defaults filled in and updates applied.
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
