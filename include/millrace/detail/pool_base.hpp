#pragma once

#include <millrace/detail/submission.hpp>
#include <millrace/options.hpp>
#include <millrace/pool_control.hpp>

#include <cstddef>
#include <optional>
#include <stop_token>
#include <vector>

namespace millrace::detail {

/// What the Asio layer lends to the core.
struct pool_host {
  void* owner = nullptr;  ///< The execution context.
  /// Runs `body` as if inside one of Asio's run loops, and leaves it empty.
  void (*run_in_frame)(task& body) = nullptr;
};

/// A pool's life cycle, without Asio. All is thread-safe but the destructor.
///
/// The members that wait throw a `system_error` with `errc::would_deadlock` on a thread of the pool, or in
/// code that a shutdown calls. Their timeouts are in real time. In a child that was forked after the pool
/// started a thread, `shutdown()`, `shutdown_now()`, `stop()` and `join()` do nothing, and the other members
/// that wait or start workers throw `std::logic_error`.
class pool_base : public pool_control {
 public:
  explicit pool_base(pool_options options = {}, schedule_options scheduling = {}, pool_host host = {});
  pool_base(const pool_base&) = delete;
  pool_base& operator=(const pool_base&) = delete;
  ~pool_base();

  /// Refuses new tasks. Accepted ones still run, and handlers are still accepted.
  void shutdown();

  /// Refuses new tasks, asks running ones to stop, and returns the unstarted ones in queue order, delayed
  /// ones last. Handlers that have not started never run.
  std::vector<task> shutdown_now();

  /// `shutdown_now()`, failing the unstarted tasks with `errc::shut_down`.
  void stop();

  /// Waits for termination without causing it. Returns false on timeout.
  bool await_termination(any_duration timeout);

  /// `shutdown()`, then waits for termination.
  void join();

  /// Returns when the pool has terminated, which it does not bring about. Meanwhile this thread serves I/O
  /// and handlers whenever the workers do not. It takes no task.
  void run();

  /// `shutdown()`, then waits. At the deadline it calls `stop()` and returns false without waiting longer.
  bool shutdown_gracefully(any_duration grace);

  /// Waits until nothing runs, waits or is due. Returns false on timeout. The pool stays usable.
  bool wait_idle(any_duration timeout);

  /// As `wait_idle()`, for tests. A task asleep on the pool's clock or waiting for other tasks, a suspended
  /// coroutine, and work that waits behind them count as at rest.
  bool wait_quiescent(any_duration timeout);

  /// Signalled by every way of closing the pool, so that read loops can end themselves.
  [[nodiscard]] std::stop_token shutdown_token() const noexcept;

  /// True from the moment that the pool is closed, even while work still runs.
  [[nodiscard]] bool is_shutdown() const noexcept;
  /// True once the pool is closed and its last work has ended.
  [[nodiscard]] bool is_terminated() const noexcept;

  /// Starts one core worker before any work needs it. False if all exist, or none could be started.
  bool prestart_core_thread();
  /// Starts every missing core worker, and returns how many it started.
  std::size_t prestart_core_threads();

  /// Frees the entries that cancelled tasks left in the queue. The pool also does so as they accumulate.
  void purge() noexcept;

 protected:
  /// Finishes the tasks that are due, stops, and joins every thread.
  void close() noexcept;
  /// After close(): this is a forked child, and the pool's threads are the parent's.
  [[nodiscard]] bool left_behind() const noexcept;
  /// Whether this thread will return into the reactor.
  [[nodiscard]] bool inside_io_operation() const noexcept;
  /// Destroys the handlers that never ran, and those that their destructors post. Waits
  /// for the completions that this causes.
  void discard_handlers() noexcept;
};

/// A whole pool but for Asio.
using task_pool = submission<pool_base>;

}  // namespace millrace::detail
