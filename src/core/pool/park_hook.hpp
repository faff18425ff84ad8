#pragma once

#include "core/scheduler/worker.hpp"

namespace millrace::detail {

/// Lets a feature use the time of a worker that is about to park. The scheduler already counts that worker as
/// asleep, so the hook must return as soon as the worker is unparked, and by the deadline.
class park_hook {
 public:
  /// Called with no lock held. `wakes_first` says that the next job would wake this worker.
  virtual void before_park(worker& self, time_point real_deadline, bool wakes_first) noexcept = 0;

 protected:
  ~park_hook() = default;
};

}  // namespace millrace::detail
