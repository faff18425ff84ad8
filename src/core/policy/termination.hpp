#pragma once

// When a closing pool still needs its workers, and when it has ended.

#include "core/policy/snapshot.hpp"

namespace millrace::detail {

struct termination_view {
  run_state state = run_state::running;
  worker_counts workers{};
  bool outstanding_work = false;  ///< Work outside the queues, such as a pending read, may yet queue a job.
  bool has_scheduled = false;
  bool has_backlog = false;
  bool runs_handlers = false;  ///< The pool has had a handler, so a running job may post more after shutdown.
  bool in_call = false;  ///< A thread is dropping tasks, admitting waiters or running handlers in `run()`.
};

/// Whether work may yet arrive, so that idle workers stay as they would in a running pool.
constexpr bool expects_work(const termination_view& view) noexcept {
  if (view.state != run_state::shutdown) return view.state == run_state::running;
  return view.outstanding_work || view.has_scheduled ||
         (view.runs_handlers && view.workers[worker_status::running] != 0);
}

constexpr bool may_terminate(const termination_view& view) noexcept {
  if (view.workers.threads() != 0 || view.in_call) return false;
  if (view.state == run_state::shutdown) return !expects_work(view) && !view.has_backlog;
  return view.state == run_state::stop;
}

}  // namespace millrace::detail
