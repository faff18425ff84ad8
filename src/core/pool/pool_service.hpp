#pragma once

#include <millrace/task.hpp>

namespace millrace::detail {

class pool_core;
struct worker;

/// A feature's part of one pool, which lasts as long as the pool. The pool calls these with no lock held.
class pool_service {
 public:
  pool_service(const pool_service&) = delete;
  pool_service& operator=(const pool_service&) = delete;

  // Only for a service that was added with `on_each_submission`.

  /// Called on the submitter's thread, before admission. May give the task a record and a `task_hook`.
  /// Skipped for a task that has no options, unless the thread has inheritable_scopes().
  virtual void prepare(task& /*work*/) {}
  /// Called only if the pool is `measured`. `queue_size` is the size of the queue that took the handler.
  virtual void handler_posted(std::size_t /*queue_size*/) noexcept {}

  // For every service.

  /// Called when a held task that a blocked wait depends on has reached the queue.
  virtual void needed_task_queued(task_record& /*record*/) noexcept {}
  /// Called on a worker that has run out of jobs, while `signal::before_idle` is raised. May block.
  virtual void before_idle(worker& /*self*/) noexcept {}
  /// Called on a worker that retires.
  virtual void worker_retires() noexcept {}
  virtual void after_shutdown() noexcept {}
  /// Called after the stop token is signalled, and before the waiting tasks are dropped.
  virtual void stop_requested() noexcept {}
  /// Called in `run_state::tidying`, before the observers are told.
  virtual void terminating() noexcept {}

 protected:
  pool_service() = default;
  ~pool_service() = default;
};

/// The pool's service of that type. Whoever assembles the pool defines this.
template <class Service>
Service& service_of(const pool_core& pool) noexcept;

}  // namespace millrace::detail
