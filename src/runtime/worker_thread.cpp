#include "runtime/worker_thread.hpp"

#include "runtime/io.hpp"
#include "runtime/io_start.hpp"
#include "runtime/spares.hpp"
#include "runtime/spawning.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/worker_loop.hpp"
#include "tasks/task_frame.hpp"

#include <exception>
#include <utility>

namespace millrace::detail {
namespace {

void enter_pool(pool_core& pool, worker& self, std::string_view name) noexcept {
  this_thread() = {.pool = &pool, .self = &self};
  this_task_context() = {.pool = &pool, .worker_name = name, .jobs_run = &self.jobs_run};
  per_thread<queue_affinity>() = {&pool.queues().tasks(), self.index};
  thread_status::own() = &self.status;
  self.thread.set(os::own_thread());
  pool.reports().notify(&observer::on_thread_start);
}

void leave_pool(pool_core& pool) noexcept {
  pool.reports().notify(&observer::on_thread_exit);
  baton::give_up(*std::exchange(thread_status::own(), nullptr));
  this_thread() = {};
  this_task_context() = {};
  per_thread<queue_affinity>() = {};
}

void end_departure(pool_core& pool) noexcept {
  pool.update_quietly([](scheduler& state) { state.departure_ended(); });
}

void exit_thread(pool_core& pool, scheduler::exit_plan plan) noexcept {
  if (!plan.thread) return;
  pool.reports().guard([&] { plan.detach ? plan.thread.detach() : plan.thread.join(); });
  if (!plan.detach) end_departure(pool);
}

admission_result await_replacement(pool_core& pool, worker& self) noexcept {
  for (backoff patience;; patience.wait()) {
    admission_result answer = pool.update([&](scheduler& state) { return state.request_replacement(self); });
    if (answer.verdict != admission::retry) return answer;
  }
}

/// Hands this worker to a fresh thread. False if this one must carry on.
bool replace_thread(pool_core& pool, worker& self) noexcept {
  const admission_result answer = await_replacement(pool, self);
  if (answer.verdict != admission::spawn) return false;
  new_thread made = make_thread(pool, answer.spawn);
  if (!made.pending) {
    end_departure(pool);
    return false;
  }
  leave_pool(pool);
  scheduler::exit_plan plan = pool.update([&](scheduler& state) {
    return state.worker_replaced(self, std::move(made.handle), std::move(made.name));
  });
  made.pending.begin({});
  exit_thread(pool, std::move(plan));
  return true;
}

}  // namespace

void run_worker_thread(pool_core& pool, worker& self, std::string_view name, task& first) noexcept {
  open_cell_cache();
  run_in_host_frame(pool, [&] {
    enter_pool(pool, self, name);
    if (self.is_spare) serve_as_spare(pool, self);
    while (!self.is_spare && run_jobs(pool, self, std::exchange(first, {})) == loop_end::job_threw) {
      if (pool.terminates_on_throw()) std::terminate();  // It was caught on its way, as a completion's is.
      if (pool.on_throw() == after_throw::replace_worker && replace_thread(pool, self)) return;
    }
    retry_io_thread(pool);
    leave_pool(pool);
    exit_thread(pool, pool.update([&](scheduler& state) { return state.worker_exited(self); }));
  });
}

}  // namespace millrace::detail
