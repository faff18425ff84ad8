// Carries out the scheduler's plans for a worker that has no job.

#include "core/pool/idle_loop.hpp"

#include "core/pool/notifying.hpp"

namespace millrace::detail {
namespace {

bool try_take(pool_core& pool, worker& self, const idle_plan& plan, job& next) noexcept {
  work_queues& queues = pool.queues();
  if (plan.only_tasks) return queues.try_pop_task(next);
  if (!plan.handlers_first && !plan.only_handlers && queues.try_pop_task(next)) return true;
  if (queues.try_pop_handler(self.index, self.shared_first, next)) return true;
  if (plan.handlers_first && !plan.only_handlers && queues.try_pop_task(next)) return true;
  if (!queues.try_steal_handler(self.index, plan.take_lone, next)) return false;
  notify_of_local_jobs(pool, self);
  return true;
}

bool begin_serving_io(pool_core& pool, job& next) noexcept {
  next.kind = job_kind::io;
  notify_of_room(pool);
  return true;
}

}  // namespace

bool wait_for_job(pool_core& pool, worker& self, bool must_poll, job& next) noexcept {
  idle_spell spell{.ran_due_task = next.kind == job_kind::due_task,
                   .may_spin = self.searching.allows_spin(),
                   .io_ready = must_poll};
  self.status.give_up_run_right();
  if (pool.signalled(signal::before_idle)) {
    for (pool_service* service : pool.services()) service->before_idle(self);
  }
  for (backoff pause;;) {
    const idle_plan plan =
        pool.update([&](scheduler& state) { return state.next_idle_step(self, spell, next); });
    self.status.give_up_run_right();  // User code that update() ran may have waited, and so taken it again.
    if (plan.pool_is_idle) pool.queues().trim();

    switch (plan.action) {
      case idle_action::retire:
        return false;
      case idle_action::take_job:
        if (!try_take(pool, self, plan, next)) break;
        pool.takers().end();
        [[fallthrough]];
      case idle_action::run_due_task:
        // Admitting waiters may have been left to this worker. After popping a task, the caller does this.
        if (next.kind != job_kind::task) notify_of_room(pool);
        return true;
      case idle_action::serve_io:
        return begin_serving_io(pool, next);
      case idle_action::poll: {
        const driver_wait end = pool.io().wait(self.wakeup, plan.real_deadline);
        if (end == driver_wait::running) return begin_serving_io(pool, next);
        spell.io_ready = end == driver_wait::operation;
        break;
      }
      case idle_action::admit_waiters:
        break;
      case idle_action::back_off:
        pause.wait();
        break;
      case idle_action::spin:
        self.searching.spin([&] { return pool.queues().has_jobs_for(self.index); });
        break;
      default:
        if (park_hook* hook = pool.parking_hook())
          hook->before_park(self, plan.real_deadline, plan.wakes_first);
        plan.punctual ? self.wakeup.park_punctually(plan.real_deadline)
                      : self.wakeup.park_until(plan.real_deadline);
    }
  }
}

}  // namespace millrace::detail
