#pragma once

#include "base/parker.hpp"

#include <cstdint>

namespace millrace::detail {

enum class driver_wait : std::uint8_t {
  nothing,
  operation,
  running  ///< The operation has queued a handler, and the scheduler counts this worker as running.
};

/// A source of I/O events that workers poll between jobs, and in which one idle worker waits instead of
/// parking. An *operation* finishes one piece of I/O, and usually queues a handler. Thread-safe.
class driver : public interruptible {
 public:
  /// Runs at most one operation, without waiting. Returns false if none was ready.
  virtual bool poll() noexcept = 0;
  /// As poll(), but waits until `sleeper` is unparked or the deadline passes. May return early.
  virtual driver_wait wait(parker& sleeper, time_point real_deadline) noexcept = 0;
  /// Has threads other than workers stop waiting in the driver, so that the next poll sees all that is ready.
  virtual void recall_other_pollers(time_point real_deadline) noexcept = 0;
  /// Called after a handler is queued while `signal::handler_thread` is raised.
  virtual void wake_handler_thread() noexcept = 0;

  /// Changes whenever a worker polls or tries to.
  [[nodiscard]] virtual std::uint64_t worker_polls() const noexcept = 0;
  /// The index of a worker that recently ran operations. An index that is out of range means none.
  [[nodiscard]] virtual std::size_t last_poller() const noexcept = 0;

 protected:
  ~driver() = default;
};

}  // namespace millrace::detail
