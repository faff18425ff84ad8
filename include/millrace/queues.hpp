#pragma once

#include <millrace/task.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace millrace {

/// The order in which waiting tasks run. The pool keeps the capacity, the counters and the waking of workers,
/// so a queue only stores tasks and never refuses one.
///
/// It must be thread-safe: several threads call it at once, with no pool lock held. It must not submit to its
/// pool or close it.
class task_queue {
 public:
  task_queue() = default;
  task_queue(const task_queue&) = delete;
  task_queue& operator=(const task_queue&) = delete;
  virtual ~task_queue() = default;

  /// Stores `work`. An exception must mean that it was not stored, and goes to the submitter.
  virtual void push(task work) = 0;

  /// The task to run next, or an empty one. Does not block. An exception must leave the tasks in place: it
  /// goes to `on_uncaught`, and the pool asks again.
  virtual task try_pop() = 0;

  /// The task to sacrifice under `rejection::discard_oldest()`, or an empty one. Fails as `try_pop()` does.
  virtual task try_evict() { return try_pop(); }

  /// Erases each task that is `spent()`. These hold no place and no captures, but still some memory. An
  /// exception goes to `on_uncaught`.
  virtual void purge() = 0;

  /// Calls `visit` with the task that has waited longest, for `dump()` and the watchdog. Optional.
  virtual void visit_oldest(const std::function<void(const task&)>& /*visit*/) {}
};

namespace detail {
class run_queue;
struct queue_maker;
}  // namespace detail

/// Makes a pool's queue: one of `queues`, or any callable that returns a `std::unique_ptr` to a `task_queue`.
/// As thread-safe as the callable, of which each copy has its own.
class queue_factory {
 public:
  queue_factory() noexcept = default;

  /// The pool's constructor calls `make` once, and throws `std::invalid_argument` if the result is null.
  template <class F>
    requires std::convertible_to<std::invoke_result_t<F&>, std::unique_ptr<task_queue>>
  queue_factory(F make) : custom_(std::move(make)) {}

  /// False if there is nothing to make a queue with, which a pool does not accept.
  explicit operator bool() const noexcept { return built_in_ != nullptr || custom_; }

 private:
  friend detail::queue_maker;

  std::function<std::unique_ptr<detail::run_queue>(std::size_t max_threads)> built_in_;
  std::function<std::unique_ptr<task_queue>()> custom_;
};

/// How `queues::fair()` shares the pool between tenants.
struct fair_options {
  /// Each tenant's share of the time; at least 1. Other tenants have 1, and are reported as one.
  std::map<std::string, unsigned> weights{};
  /// How many tasks one tenant may have waiting. Default: as many as the queue still has free places.
  std::optional<std::size_t> max_queued{};
  /// How many workers one tenant may occupy; at least 1. A coroutine counts until it first suspends.
  std::size_t max_running = unbounded;
};

/// The built-in queues, for `pool_options::queue`. These functions are thread-safe.
namespace queues {

/// First in, first out. The default, and the fastest for tasks that come from outside the pool.
queue_factory fifo();

/// The largest `task_options::priority` first; ties are first in, first out.
queue_factory priority();

/// A deque for each worker, which runs its own newest task first and steals others' oldest. For tasks that
/// submit tasks. Those from outside the pool are first in, first out.
queue_factory work_stealing();

/// Tenants that have work share the workers' time by weight, and each runs its oldest task first. Tasks that
/// name none are one tenant. A bad option throws `std::invalid_argument` naming the field.
queue_factory fair(fair_options options = {});

}  // namespace queues
}  // namespace millrace
