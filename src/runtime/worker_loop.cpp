#include "runtime/worker_loop.hpp"

#include "runtime/execution.hpp"
#include "runtime/idling.hpp"
#include "runtime/io.hpp"
#include "runtime/notifying.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

/// Finds a running worker's next job without the pool's lock.
class job_finder {
 public:
  job_finder(pool_core& pool, worker& self) noexcept : pool_(pool), queues_(pool.queues()), self_(self) {}

  /// `next` is empty, and still has the kind of the last job. False if the worker must ask the scheduler.
  [[gnu::always_inline]] bool find(job& next) noexcept {
    const signal_bits bits = pool_.signals();
    // A due task may have put its series back, and the scheduler must see that somebody wakes for it.
    if (next.kind == job_kind::due_task || (bits & (signal::stopping | signal::surplus)) != 0) return false;
    const io_mode io = io_mode_of(bits);
    const bool after_task = next.kind == job_kind::task;

    tasks_in_a_row_ = after_task ? tasks_in_a_row_ + 1 : 0;
    if (next.kind == job_kind::io_operation) rest_of_batch_ = excess(rest_of_batch_, 1);
    effort_ += after_task ? task_effort : 1;
    if (effort_ >= stride_ && look_around(io != io_mode::none, next)) return true;
    if (pool_.has_due_task()) return false;
    if (tasks_in_a_row_ >= turns::whole_turn && take_others_handler(next)) return true;
    return queues_.try_pop(self_.index, self_.order, io, next) || find_elsewhere(io, next);
  }

  /// Somebody has been polling while this worker idled.
  void resume() noexcept {
    if (pool_.signalled(signal::io)) next_poll_ = os::now() + period;
  }

 private:
  // A worker that never runs out of jobs looks around this often. To save readings of the clock, it skips
  // more jobs between them while those prove short. With I/O, it never skips a task.
  static constexpr std::chrono::microseconds period{controlled ? 0 : 200};
  static constexpr unsigned task_effort = 8;
  static constexpr unsigned longest_stride_with_io = controlled ? 1 : task_effort;
  static constexpr unsigned longest_stride = controlled ? 1 : 32;

  /// Polls, so that a flood of jobs cannot starve I/O, and takes over the queue of a worker that is blocked.
  bool look_around(bool io, job& next) noexcept {
    effort_ = 0;
    if (!io && queues_.handlers().queues_in_use() == 1) {
      stride_ = longest_stride;
      return false;
    }
    const time_point now = os::now();
    const bool jobs_are_short = now < std::exchange(last_look_, now) + period;
    stride_ = jobs_are_short ? std::min(2 * stride_, io ? longest_stride_with_io : longest_stride) : 1;

    if (io && now >= next_poll_) {
      self_.order.end_task_turn();
      // The reactor would report again the descriptors that still wait from the last time.
      const bool batch_is_done = rest_of_batch_ == 0 || queues_.waiting_operations(self_.index) == 0;
      if (batch_is_done && poll(now)) notify_of_local_jobs(pool_, self_);
    }
    if (now < next_probe_) return false;
    next_probe_ = now + period;
    return share_rest(queues_.try_steal_stalled(self_.index, probes_, next));
  }

  /// Handlers have their turn even if they wait with another worker.
  bool take_others_handler(job& next) noexcept {
    tasks_in_a_row_ = 0;
    return queues_.local_size(self_.index) == 0 && share_rest(queues_.try_steal(self_.index, true, next));
  }

  bool find_elsewhere(io_mode io, job& next) noexcept {
    if (share_rest(queues_.try_steal(self_.index, false, next))) return true;
    return io != io_mode::none && poll(os::now()) &&
           share_rest(queues_.try_pop(self_.index, self_.order, io, next));
  }

  bool poll(time_point now) noexcept {
    next_poll_ = now + period;
    const bool found = pool_.io().poll(self_.index);
    rest_of_batch_ = found ? queues_.waiting_operations(self_.index) : 0;
    return found;
  }

  /// More jobs may have come into this worker's queues along with the one that it has found.
  bool share_rest(bool found) noexcept {
    if (found) notify_of_local_jobs(pool_, self_);
    return found;
  }

  pool_core& pool_;
  work_queues& queues_;
  worker& self_;
  unsigned effort_ = 0, stride_ = 1;
  unsigned tasks_in_a_row_ = 0;
  std::size_t rest_of_batch_ = 0;
  time_point last_look_{}, next_poll_{}, next_probe_{};
  work_queues::stall_probes probes_;
};

}  // namespace

loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept {
  job next{.work = std::move(first)};
  // One that was started idle must pass through the scheduler to stop being so.
  if (!next.work && !wait_for_job(pool, self, next)) return loop_end::retired;
  for (job_finder finder(pool, self);;) {
    if (pool.signalled(signal::waiters | signal::stopping)) [[unlikely]] {
      if (next.kind == job_kind::task) notify_of_room(pool);
      if (next.kind == job_kind::handler && pool.signalled(signal::stopping)) next.work = {};
    }
    self.order.note(next.kind);
    bool returned = true;
    if (next.kind == job_kind::io_operation) {
      returned = run_io_operation(pool, next);
    } else if (next.work) {
      returned = run_job(pool, self, next);
    }
    self.jobs_run.store(self.jobs_run.load(relaxed) + 1, release);
    if (!returned) [[unlikely]]
      return loop_end::job_threw;

    if (finder.find(next)) [[likely]]
      continue;
    if (!wait_for_job(pool, self, next)) return loop_end::retired;
    finder.resume();
  }
}

}  // namespace millrace::detail
