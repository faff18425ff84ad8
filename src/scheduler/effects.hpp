#pragma once

#include "policy/growth.hpp"
#include "scheduler/worker.hpp"
#include "tasks/task_turn.hpp"

#include <millrace/duration.hpp>

#include <array>

namespace millrace::detail {

/// What must be done, outside the scheduler, because of one event.
struct effects {
  // The guard does these.
  /// One for work or I/O, one for the next due time, the poller, a spare, and a worker that stands aside for
  /// those. Any may be null.
  std::array<worker*, 5> unpark{};
  time_point review_waits_at = never;
  bool unpark_all = false;
  bool may_be_idle = false;     ///< Wake those in `wait_idle()`.
  bool may_have_ended = false;  ///< Wake those who wait for termination too.

  // The runtime does these.
  bool wake_io_thread = false;
  bool wake_runner = false;
  bool release_work_guard = false;
  bool arm_watchdog = false;
  bool start_sampling = false;  ///< For `growth::adaptive`.
  time_point check_growth_at = never;
  time_point check_deadlines_at = never;
  bool wake_wall_thread = false;
  // And these, which run user code.
  turn_chain released;  ///< This thread has reserved their places in the queue, and fills them.
  spawn_cause spawn = spawn_cause::none;
  bool admit_waiters = false;  ///< This thread is now the one that does so.
  bool terminate = false;      ///< The state is `tidying`, and this thread ends that.

  [[nodiscard]] bool need_runtime() const noexcept {
    return wake_io_thread || wake_runner || release_work_guard || arm_watchdog || start_sampling ||
           check_growth_at != never || check_deadlines_at != never || wake_wall_thread || !released.empty() ||
           spawn != spawn_cause::none || admit_waiters || terminate;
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
