#pragma once

#include "core/pool/pool_core.hpp"

#include <chrono>
#include <utility>

namespace millrace::detail {

/// Finds a running worker's next job without the pool's lock, sharing its time between tasks and handlers.
class job_finder {
 public:
  job_finder(pool_core& pool, worker& self) noexcept
      : pool_(pool), queues_(pool.queues()), self_(self), share_(self.share) {}

  /// Call before running a job that did not come from find(). May replace an `io` job with a handler.
  void begin_with(job& next) noexcept;

  /// `next` comes in empty, with the kind of the last job. Returns false if the worker must ask the
  /// scheduler.
  [[gnu::always_inline]] bool find(job& next) noexcept {
    const signal_bits bits = pool_.signals();
    if ((bits & (signal::stopping | signal::surplus | signal::check_in)) != 0) return false;
    has_io_ = (bits & signal::driver) != 0;
    polled_in_vain_ = false;
    if (next.kind == job_kind::due_task) return end_due_task();

    const bool after_task = next.kind == job_kind::task;
    effort_ += after_task ? task_effort : 1;
    const bool turn_may_change =
        after_task ? has_io_ || queues_.handlers().has_own_jobs(self_.index) : share_.is_handlers_turn();
    const bool reads_clock = turn_may_change || effort_ >= stride_;
    if (reads_clock && update_time_share(after_task, next)) return true;

    // Due tasks and queued ones take turns.
    const bool is_due = pool_.has_due_task();
    if ((std::exchange(ran_due_task_, false) || !is_due) && queues_.try_pop_task(next)) {
      if (!after_task && !reads_clock) share_.task_began(os::now());
      return true;
    }
    // Stealing comes last, since even a check takes cache lines from a worker that is busy with its own I/O.
    return !is_due && (take_handler(next) || (has_io_ && poll_for_job(next)) || steal(false, next));
  }

  /// Whether this worker has gone too long without polling.
  [[nodiscard]] bool is_poll_overdue() const noexcept { return poll_overdue_; }

 private:
  // A worker that never runs out of jobs calls check_starvation() this often. To save clock reads, it runs
  // more jobs between checks (the *stride*) while jobs prove short. With I/O, it checks after every task.
  static constexpr std::chrono::microseconds period{controlled ? 0 : 200};
  static constexpr unsigned task_effort = 2;
  static constexpr unsigned longest_stride_with_io = controlled ? 1 : 8;
  static constexpr unsigned longest_stride = controlled ? 1 : 32;

  [[gnu::always_inline]] bool take_handler(job& next) noexcept {
    if (probe_is_due_ && take_stalled_handler(next)) [[unlikely]]
      return true;
    return take_after_poll(poll_overdue_ && poll(), next);
  }

  [[gnu::always_inline]] bool poll_for_job(job& next) noexcept {
    return take_after_poll(!polled_in_vain_ && poll(), next);
  }

  bool end_due_task() noexcept;
  bool update_time_share(bool after_task, job& next) noexcept;
  void check_starvation(time_point now) noexcept;
  void share_io_backlog(time_point now, bool jobs_are_slow) noexcept;
  bool continue_handlers_turn(bool after_task, job& next) noexcept;
  bool take_stalled_handler(job& next) noexcept;
  bool steal(bool take_lone, job& next) noexcept;
  bool poll() noexcept;

  /// Pops a handler. Failing that, an operation that ran counts as an `io` job, since more may follow.
  [[gnu::always_inline]] bool take_after_poll(bool ran_operation, job& next) noexcept {
    if (queues_.try_pop_handler(self_.index, self_.shared_first, next)) return true;
    next.kind = job_kind::io;
    return ran_operation;
  }

  pool_core& pool_;
  work_queues& queues_;
  worker& self_;
  time_share& share_;
  unsigned effort_ = 0, stride_ = 1;
  bool ran_due_task_ = false;
  time_point last_look_{}, next_probe_{};
  stall_probe probe_;
  bool probe_is_due_ = false, took_stalled_ = false;

  bool has_io_ = false;
  bool polled_in_vain_ = false;  // During this call of find().
  bool poll_overdue_ = false;    // While set, poll before each handler. Reset by a poll that finds nothing.
  time_point last_poll_{};
};

}  // namespace millrace::detail
