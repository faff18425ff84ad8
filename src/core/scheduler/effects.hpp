#pragma once

#include "base/parker.hpp"
#include "core/policy/growth.hpp"

#include <array>

namespace millrace::detail {

/// What must be done, once the pool's lock is released, because of one event.
struct effects {
  // Carried out by `guarded_scheduler`.
  std::array<parker*, 4> unpark{};  ///< Filled from the front.
  bool unpark_all = false;
  bool may_be_idle = false;     ///< Wake the threads in `wait_idle()`.
  bool may_have_ended = false;  ///< Also wake the threads that wait for termination.

  // Carried out by the `effect_runner`. These may run user code.
  spawn_cause spawn = spawn_cause::none;
  bool admit_waiters = false;  ///< This thread has become the one that admits waiting producers.
  bool terminate = false;      ///< The state is `tidying`, and this thread must complete the termination.

  [[nodiscard]] bool need_runner() const noexcept {
    return spawn != spawn_cause::none || admit_waiters || terminate;
  }
};

class effect_runner {
 public:
  /// Called with no lock held.
  virtual void run(const effects& wanted) noexcept = 0;

 protected:
  ~effect_runner() = default;
};

}  // namespace millrace::detail
