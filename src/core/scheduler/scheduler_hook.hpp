#pragma once

#include "core/policy/signals.hpp"
#include "core/queues/job.hpp"

namespace millrace::detail {

class scheduler;
struct worker;

/// A feature's work that the scheduler cannot see in its queues.
struct pending_work {
  bool may_arrive = false;  ///< A pool that is shut down keeps its workers, and does not terminate.
  bool is_running = false;  ///< As `may_arrive`, and the pool is not idle: a non-worker thread runs its jobs.
  bool is_unfinished = false;  ///< The pool is not idle.
  bool is_imminent = false;    ///< The pool is about to change: one of its threads will queue a job.
};

/// Lets a feature keep state under the pool's lock. Once the hook is activated, the scheduler calls it under
/// that lock. It must not block or run user code.
class scheduler_hook {
 public:
  // At the end of every event, in this order.
  virtual void before_signals(scheduler& /*state*/) noexcept {}
  /// Returns signals to raise in addition to the scheduler's own.
  [[nodiscard]] virtual signal_bits signals(const scheduler& /*state*/) const noexcept { return 0; }
  /// A job that is queued too late for this call to see is reported by its poster, if a signal asks for that.
  virtual void after_signals(scheduler& /*state*/) noexcept {}

  /// Called before each step of a worker that has no job.
  virtual void worker_idles(scheduler& /*state*/, worker& /*self*/) noexcept {}
  /// Called each time that the pool is shut down or stopped.
  virtual void closing(scheduler& /*state*/) noexcept {}

  [[nodiscard]] virtual pending_work pending(const scheduler& /*state*/) const noexcept { return {}; }
  /// Until this real time, a pool that has stopped keeps its workers for handlers that run after a stop.
  [[nodiscard]] virtual time_point keeps_workers_until() const noexcept { return time_point::min(); }

 protected:
  ~scheduler_hook() = default;

 private:
  friend scheduler;
  scheduler_hook* next_ = nullptr;
  bool is_active_ = false;
};

/// Tasks that wait for a time by the pool's clock. Workers take them when they are due, with no thread in
/// between. Guarded by the pool's lock. Call scheduler::due_time_changed() if next_due() becomes earlier.
class delayed_tasks {
 public:
  /// The due time of a task that a shutdown has cancelled, which sorts it first.
  static constexpr time_point cancelled_by_shutdown = time_point::min();

  [[nodiscard]] virtual bool empty() const noexcept = 0;
  [[nodiscard]] virtual time_point next_due() const noexcept = 0;
  /// Pops the first task, due or not. Returns an empty job if there is none.
  virtual job pop_first() noexcept = 0;
  /// Returns true if the record was here. The caller then owns this container's reference to it.
  virtual bool remove(scheduler& state, task_record& record) noexcept = 0;

 protected:
  ~delayed_tasks() = default;
};

}  // namespace millrace::detail
