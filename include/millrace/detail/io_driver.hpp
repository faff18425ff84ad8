#pragma once

// How the core runs an `io_context` without knowing Asio.

#include <millrace/duration.hpp>

namespace millrace::detail {

class pool_core;

/// A first-in, first-out queue of operations that a reactor feeds. An operation finishes one read, write or
/// wait. It then hands its completion to an executor, or calls user code itself, which may block or throw.
class io_driver {
 public:
  // Any number of threads may be inside these two at once. Each returns whether it ran an operation.

  /// Does not wait. It finds nothing new while another thread is in the reactor.
  virtual bool poll_one() = 0;
  /// Waits for an operation, unless the driver has stopped.
  virtual bool run_one() = 0;

  // The core makes one of the remaining calls at a time.

  /// Whether a socket, timer or other I/O object has been made.
  [[nodiscard]] virtual bool has_io_objects() const noexcept = 0;
  /// Queues an operation that calls wakeup_arrived(). It is not called again before then.
  virtual void post_wakeup() noexcept = 0;
  /// Replaces the alarm, an operation that calls alarm_ended(). `never` only cancels it.
  virtual void set_alarm(time_point real_time) = 0;

  /// From now on the driver stops as soon as no operation or other work is left.
  virtual void release_work_guard() noexcept = 0;
  /// If it has stopped, undoes that and release_work_guard(), and returns true. Nobody may be polling.
  virtual bool restart_if_stopped() noexcept = 0;

 protected:
  ~io_driver() = default;
};

/// Before the pool is used. The pool lets go of `driver` when it is closed.
void set_io_driver(pool_core& pool, io_driver& driver) noexcept;

/// The user has the pool's context or an executor, and so may make I/O objects.
void expose_context(pool_core& pool) noexcept;
/// The user has the `io_context` itself. Throws `std::system_error` if the I/O thread cannot start.
void share_context(pool_core& pool);

void wakeup_arrived(pool_core& pool) noexcept;
void alarm_ended(pool_core& pool, bool rang) noexcept;

}  // namespace millrace::detail
