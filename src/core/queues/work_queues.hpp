#pragma once

#include "core/queues/handler_queues.hpp"
#include "core/queues/job.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace millrace::detail {

/// Everything that waits for one of a pool's workers. Thread-safe.
class work_queues {
 public:
  explicit work_queues(std::unique_ptr<run_queue> tasks) noexcept
      : tasks_(std::move(tasks)), fifo_tasks_(tasks_->as_fifo()) {}

  [[nodiscard]] run_queue& tasks() const noexcept { return *tasks_; }
  /// Null unless the task queue is of the default kind.
  [[nodiscard]] fifo_queue* fifo_tasks() const noexcept { return fifo_tasks_; }
  [[nodiscard]] handler_queues& handlers() noexcept { return handlers_; }

  [[gnu::always_inline]] bool try_push_task(task& work) const {
    return fifo_tasks_ != nullptr ? fifo_tasks_->try_push(work) : tasks_->try_push(work);
  }

  [[gnu::always_inline]] bool try_pop_task(job& next) const noexcept {
    next.kind = job_kind::task;
    return fifo_tasks_ != nullptr ? fifo_tasks_->try_pop(next.work) : tasks_->try_pop(next.work);
  }

  /// Alternates between the worker's own queue and the shared one. `shared_first` remembers which is next.
  [[gnu::always_inline]] bool try_pop_handler(std::size_t worker, bool& shared_first, job& next) noexcept {
    next.kind = job_kind::handler;
    if (!handlers_.try_pop(worker, shared_first, next.work)) return false;
    shared_first = !shared_first;
    return true;
  }

  bool try_steal_handler(std::size_t worker, bool take_lone, job& next) noexcept {
    next.kind = job_kind::handler;
    return handlers_.try_steal(worker, take_lone, next.work);
  }

  /// May be stale, and does not count lone jobs.
  [[nodiscard]] bool has_jobs_for(std::size_t worker) const noexcept {
    return tasks_->size() != 0 || handlers_.has_jobs_for(worker);
  }

  /// Changes whenever a task is queued or a handler is taken.
  [[nodiscard]] std::uint64_t progress() const noexcept { return tasks_->pushed() + handlers_.removed(); }

  /// Frees the memory that a burst left behind.
  void trim() noexcept {
    tasks_->trim();
    handlers_.for_each_queue([](fifo_queue& queue) { queue.trim(); });
  }

 private:
  const std::unique_ptr<run_queue> tasks_;
  fifo_queue* const fifo_tasks_;  // `tasks_` if it is a `fifo_queue`, whose fast paths are inlined.

  handler_queues handlers_;
};

}  // namespace millrace::detail
