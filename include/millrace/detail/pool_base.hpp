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
  void* owner = nullptr;                     ///< The execution context.
  void (*run_worker)(task& loop) = nullptr;  ///< Runs a worker's whole loop, and leaves it empty.
};

/// A pool's life cycle, without Asio. All is thread-safe but the destructor.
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

  /// True once terminated. This and the next three throw `errc::would_deadlock` on a thread of the pool.
  bool await_termination(any_duration timeout);

  /// `shutdown()`, then waits for termination.
  void join();

  /// `shutdown()`, then waits. At the deadline it calls `stop()` and returns false without waiting longer.
  bool shutdown_gracefully(any_duration grace);

  /// True once nothing runs, waits or is due. The pool stays usable.
  bool wait_idle(any_duration timeout);

  /// Signalled by either shutdown, so that read loops can end themselves.
  [[nodiscard]] std::stop_token shutdown_token() const noexcept;

  [[nodiscard]] bool is_shutdown() const noexcept;
  [[nodiscard]] bool is_terminated() const noexcept;

  /// False if all core workers exist, or none could be started.
  bool prestart_core_thread();
  /// Returns how many it started.
  std::size_t prestart_core_threads();

  /// Drops the remains of cancelled tasks now. It also happens unasked.
  void purge() noexcept;

 protected:
  /// Finishes the tasks that are due, stops, and joins every thread.
  void close() noexcept;
  /// Destroys the handlers that never ran, and those that their destructors post.
  void discard_handlers() noexcept;
};

/// A whole pool but for Asio.
using task_pool = submission<pool_base>;

}  // namespace millrace::detail
