#include "core/pool/worker_thread.hpp"

#include "core/pool/spawning.hpp"
#include "core/pool/thread_context.hpp"
#include "core/pool/worker_loop.hpp"

#include <exception>
#include <utility>

namespace millrace::detail {
namespace {

void enter_pool(pool_core& pool, worker& self, std::string_view name) noexcept {
  this_thread() = {.pool = &pool, .self = &self, .current = &self.current};
  this_task_context() = {.pool = &pool, .worker_name = name, .jobs_run = &self.jobs_run};
  per_thread<queue_affinity>() = {&pool.queues().tasks(), self.index};
  thread_status::own() = &self.status;
  self.thread.set(os::own_thread());
  pool.reports().notify(&observer::on_thread_start);
}

void leave_pool(pool_core& pool) noexcept {
  pool.reports().notify(&observer::on_thread_exit);
  std::exchange(thread_status::own(), nullptr)->give_up_run_right();
  this_thread() = {};
  this_task_context() = {};
  per_thread<queue_affinity>() = {};
}

void report_thread_gone(pool_core& pool) noexcept {
  pool.update_quietly([](scheduler& state) { state.leaving_thread_gone(); });
}

void exit_thread(pool_core& pool, exit_plan plan) noexcept {
  if (!plan.thread) return;
  pool.reports().guard([&] { plan.detach ? plan.thread.detach() : plan.thread.join(); });
  if (!plan.detach) report_thread_gone(pool);
}

admission_result await_replacement(pool_core& pool, worker& self) noexcept {
  for (backoff pause;; pause.wait()) {
    admission_result answer = pool.update([&](scheduler& state) { return state.request_replacement(self); });
    if (answer.verdict != admission::retry) return answer;
  }
}

/// Hands this worker to a new thread. Returns false if the current thread must carry on.
bool replace_thread(pool_core& pool, worker& self) noexcept {
  const admission_result answer = await_replacement(pool, self);
  if (answer.verdict != admission::spawn) return false;
  new_thread made = make_thread(pool, answer.spawn);
  if (!made.pending) {
    report_thread_gone(pool);
    return false;
  }
  leave_pool(pool);
  exit_plan plan = pool.update([&](scheduler& state) {
    return state.worker_replaced(self, std::move(made.handle), std::move(made.name));
  });
  made.pending.begin({});
  exit_thread(pool, std::move(plan));
  return true;
}

}  // namespace

void run_in_host_frame(const pool_core& pool, task body) noexcept {
  try {
    if (pool.host().run_in_frame != nullptr) pool.host().run_in_frame(body);
  } catch (...) {
    // Ignored: the frame is only an optimization, and the body runs without it below.
  }
  if (body) body();
}

void run_worker_thread(pool_core& pool, worker& self, std::string_view name, task& first) noexcept {
  open_cell_cache();
  run_in_host_frame(pool, [&] {
    enter_pool(pool, self, name);
    if (self.own_loop != nullptr) self.own_loop(pool, self);
    while (self.own_loop == nullptr &&
           run_jobs(pool, self, std::exchange(first, {})) == loop_end::job_threw) {
      if (pool.terminates_on_throw()) std::terminate();  // For a throw that was caught, as a completion's is.
      if (pool.on_throw() == after_throw::replace_worker && replace_thread(pool, self)) return;
    }
    for (pool_service* service : pool.services()) service->worker_retires();
    leave_pool(pool);
    exit_thread(pool, pool.update([&](scheduler& state) { return state.worker_exited(self); }));
  });
}

}  // namespace millrace::detail
