#include "io/fallbacks.hpp"

#include "core/pool/execution.hpp"
#include "core/pool/worker_thread.hpp"
#include "io/pool_io.hpp"

#include <millrace/detail/local_values.hpp>

#include <exception>
#include <utility>

namespace millrace::detail {
namespace {

/// Makes this a pool thread that is not a worker, so that a handler's waits run no tasks.
class runner_scope {
 public:
  explicit runner_scope(pool_core& pool) noexcept
      : thread_(std::exchange(this_thread(), {.pool = &pool, .current = &io_of(pool).runner.current})),
        task_(std::exchange(this_task_context(), {})),
        status_(std::exchange(thread_status::own(), &io_of(pool).runner.status)) {
    io_of(pool).runner.thread.set(os::own_thread());
  }
  runner_scope(const runner_scope&) = delete;
  runner_scope& operator=(const runner_scope&) = delete;
  ~runner_scope() {
    this_thread() = thread_;
    this_task_context() = task_;
    thread_status::own() = status_;
  }

 private:
  thread_context thread_;
  task_context task_;
  thread_status* status_;
};

bool run_one_handler(pool_core& pool) noexcept {
  job next{.work = {}, .kind = job_kind::handler};
  handler_queues& handlers = pool.queues().handlers();
  // Alternate between the queues, since a busy worker's task can keep its own queue full.
  bool& shared_first = io_of(pool).runner.shared_first;
  shared_first = !shared_first;
  if (!(shared_first && handlers.shared().try_pop(next.work)) && !handlers.try_pop_any(next.work))
    return false;
  if (drop_if_stopped(pool, next)) return false;
  const locals_frame no_values(local_values{});
  if (!run_job(pool, io_of(pool).runner, next) && pool.terminates_on_throw()) std::terminate();
  return true;
}

/// Runs a short batch, after which the scheduler checks whether the workers have come back.
void run_handlers(pool_core& pool) noexcept {
  constexpr int longest_batch = 16;
  for (int count = 0; count < longest_batch; ++count) {
    const bool ran_handler = run_one_handler(pool);
    // After a stop, the handler may even have destroyed the pool.
    if (pool.signalled(signal::stopping)) return;
    const bool ran_operation = pool.signalled(signal::driver) && io_of(pool).poll();
    io_of(pool).runner.count_job();
    if (!ran_handler && !ran_operation) return;
  }
}

void follow(pool_core& pool, const fallback_plan& plan, parker& sleeper) noexcept {
  if (plan.action == fallback_action::run_handlers) return run_handlers(pool);
  if (plan.action == fallback_action::wait_for_io) {
    io_of(pool).wait(sleeper, never);
  } else {
    sleeper.park_punctually(plan.real_deadline);
  }
}

}  // namespace

void run_io_thread(pool_core& pool) noexcept {
  io_of(pool).io_thread.enter();
  for (;;) {
    const fallback_plan plan =
        pool.update([&pool](scheduler& state) { return io_of(pool).fallbacks.next_io_thread_step(state); });
    if (io_of(pool).io_thread.closed()) return;
    follow(pool, plan, io_of(pool).io_thread.sleeper());
  }
}

void serve_as_runner(pool_core& pool) noexcept {
  if (!pool.update([&pool](scheduler& state) { return io_of(pool).fallbacks.runner_arrived(state); })) return;
  const runner_scope scope(pool);
  const task_frame no_task(nullptr, &pool);
  const locals_frame no_values(local_values{});
  run_in_host_frame(pool, [&pool] {
    for (;;) {
      const fallback_plan plan =
          pool.update([&pool](scheduler& state) { return io_of(pool).fallbacks.next_runner_step(state); });
      if (plan.action == fallback_action::leave) return;

      follow(pool, plan, io_of(pool).runner.wakeup);
    }
  });
}

}  // namespace millrace::detail
