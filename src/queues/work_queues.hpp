#pragma once

#include "queues/fifo_queue.hpp"
#include "queues/handler_queues.hpp"
#include "queues/job.hpp"
#include "queues/run_queue.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace millrace::detail {

/// Everything that waits for one of a pool's workers. Thread-safe.
///
/// I/O operations are apart from handlers so that the fallback poller can run them while workers are stuck.
class work_queues {
 public:
  explicit work_queues(std::unique_ptr<run_queue> tasks) noexcept
      : tasks_(std::move(tasks)), fifo_tasks_(tasks_->as_fifo()), fair_tasks_(tasks_->as_fair()) {}

  [[nodiscard]] run_queue& tasks() const noexcept { return *tasks_; }
  /// The same queue if it is `queues::fair()`, or null.
  [[nodiscard]] fair_queue* fair() const noexcept { return fair_tasks_; }
  [[nodiscard]] handler_queues& handlers() noexcept { return handlers_; }
  [[nodiscard]] handler_queues& operations() noexcept { return operations_; }

  void add_worker(std::size_t worker) {
    handlers_.add_worker(worker);
    operations_.add_worker(worker);
  }

  [[gnu::always_inline]] bool try_push_task(task& work) const {
    return fifo_tasks_ != nullptr ? fifo_tasks_->try_push(work) : tasks_->try_push(work);
  }

  [[gnu::always_inline]] bool try_pop_task(job& next) const noexcept {
    next.kind = job_kind::task;
    return fifo_tasks_ != nullptr ? fifo_tasks_->try_pop(next.work) : tasks_->try_pop(next.work);
  }

  /// Takes whichever kind of job has its turn, without stealing.
  [[gnu::always_inline]] bool try_pop(std::size_t worker, turns& order, io_mode io, job& next) noexcept {
    const bool tasks_first = order.tasks_first();
    if (tasks_first && try_pop_task(next)) return true;

    const unsigned round = order.next_round();
    const bool operations_first = io != io_mode::none && (round & 1U) != 0;
    const bool shared_first = (round & 2U) != 0;
    if (operations_first && try_pop_operation(worker, io, shared_first, next)) return true;
    next.kind = job_kind::handler;
    if (handlers_.try_pop(worker, shared_first, next.work)) return true;
    if (io != io_mode::none && !operations_first && try_pop_operation(worker, io, shared_first, next))
      return true;
    return !tasks_first && try_pop_task(next);
  }

  /// Fails until the taker of the last has called end_ordered_operation(). It also fails for a worker, which
  /// would run the completion at once, while the completions of earlier operations are still queued.
  [[gnu::always_inline]] bool try_pop_ordered_operation(bool on_worker, job& next) noexcept {
    // Acquire pairs with the release in end_ordered_operation().
    if (operations_.size() == 0 || ordering_.in_progress.exchange(true, acquire)) return false;
    next.kind = job_kind::io_operation;
    next.ordered = (!on_worker || handlers_.shared().removed() >= ordering_.last_queued_completion) &&
                   operations_.try_pop_any(next.work);
    if (!next.ordered) end_ordered_operation(false);
    return next.ordered;
  }
  /// As its completion begins, or once the operation has returned.
  void end_ordered_operation(bool may_have_queued_completion) noexcept {
    if (may_have_queued_completion) ordering_.last_queued_completion = handlers_.shared().pushed();
    ordering_.in_progress.store(false, release);
  }

  /// Whether an operation is queued, or is an ordered one that has yet to queue its completion.
  [[nodiscard]] bool has_operations() const noexcept {
    const stealable queued = operations_.synced_stealable(SIZE_MAX);
    return queued.jobs + queued.lone_jobs != 0 || ordering_.in_progress.load();
  }
  /// Those that the worker can take without stealing.
  [[nodiscard]] std::size_t waiting_operations(std::size_t worker) noexcept {
    return operations_.size_of_local_queue(worker) + operations_.shared().size();
  }

  bool try_steal(std::size_t worker, bool take_lone, job& next) noexcept {
    next.kind = job_kind::handler;
    if (handlers_.try_steal(worker, take_lone, next.work)) return true;
    next.kind = job_kind::io_operation;
    return operations_.try_steal(worker, take_lone, next.work);
  }

  struct stall_probes {
    stall_probe handlers, operations;
  };
  bool try_steal_stalled(std::size_t worker, stall_probes& probes, job& next) noexcept {
    next.kind = job_kind::handler;
    if (handlers_.try_steal_stalled(worker, probes.handlers, next.work)) return true;
    next.kind = job_kind::io_operation;
    return operations_.try_steal_stalled(worker, probes.operations, next.work);
  }

  /// The handlers and operations in the worker's own queues.
  [[nodiscard]] std::size_t local_size(std::size_t worker) const noexcept {
    return handlers_.size_of_local_queue(worker) + operations_.size_of_local_queue(worker);
  }

  /// As of a moment ago, and not counting lone jobs.
  [[nodiscard]] bool has_jobs_for(std::size_t worker) const noexcept {
    return tasks_->size() != 0 || handlers_.has_jobs_for(worker) || operations_.has_jobs_for(worker);
  }

  /// Handlers and operations, as handler_queues::synced_stealable() counts them.
  [[nodiscard]] stealable synced_stealable(std::size_t worker) const noexcept {
    const stealable first = handlers_.synced_stealable(worker);
    const stealable second = operations_.synced_stealable(worker);
    return {first.jobs + second.jobs, first.lone_jobs + second.lone_jobs};
  }

  /// Changes while work flows.
  [[nodiscard]] std::uint64_t progress() const noexcept {
    return tasks_->pushed() + handlers_.removed() + operations_.removed();
  }

  /// Frees the memory that a burst left behind.
  void trim() noexcept {
    tasks_->trim();
    for (handler_queues* queues : {&handlers_, &operations_}) {
      queues->for_each_queue([](fifo_queue& queue) { queue.trim(); });
    }
  }

 private:
  [[gnu::always_inline]] bool try_pop_operation(std::size_t worker, io_mode io, bool shared_first,
                                                job& next) noexcept {
    if (io == io_mode::ordered) return try_pop_ordered_operation(true, next);
    next.kind = job_kind::io_operation;
    return operations_.try_pop(worker, shared_first, next.work);
  }

  const std::unique_ptr<run_queue> tasks_;
  fifo_queue* const fifo_tasks_;  // The same if it is of the default kind, which the fast paths inline.
  fair_queue* const fair_tasks_;
  handler_queues handlers_;
  handler_queues operations_;

  struct alignas(line_size) {
    atomic<bool> in_progress{false};
    std::uint64_t last_queued_completion = 0;  // A count of pushed handlers. Guarded by in_progress.
  } ordering_;
};

}  // namespace millrace::detail
