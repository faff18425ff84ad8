#pragma once

// How the core reaches a reactor without knowing Asio.

#include <millrace/duration.hpp>
#include <millrace/task.hpp>

#include <cstddef>

namespace millrace::detail {

class pool_core;

/// A source of I/O operations. An operation is a task that finishes one read, write or wait, and hands its
/// completion to the handler's executor.
class io_driver {
 public:
  /// Waits for events until the deadline or interrupt(), and gives each operation that is ready to
  /// push_io_operation(). Returns how many. May return early. One thread calls it at a time.
  virtual std::size_t poll(time_point real_deadline) noexcept = 0;
  /// Ends the poll() in progress or, if there is none, the next.
  virtual void interrupt() noexcept = 0;

  /// Called for each new piece of outstanding work until start_io(), in case that work needs it.
  virtual void start_if_needed() noexcept = 0;

 protected:
  ~io_driver() = default;
};

/// The deadline of a poll that does not wait.
inline constexpr time_point at_once = time_point::min();

/// Before the pool is used. The pool lets go of `driver` when it is closed.
void set_io_driver(pool_core& pool, io_driver& driver) noexcept;

// None of these runs user code, so a driver may hold its own locks.

/// The driver can be polled from now on. Throws `std::system_error` if the fallback poller cannot start.
void start_io(pool_core& pool);
/// From inside poll().
void push_io_operation(pool_core& pool, task&& operation) noexcept;
/// For one that became ready elsewhere: it succeeded at once, or was cancelled.
void post_io_operation(pool_core& pool, task&& operation) noexcept;

}  // namespace millrace::detail
