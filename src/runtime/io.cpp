#include "runtime/io.hpp"

#include "runtime/execution.hpp"
#include "runtime/notifying.hpp"
#include "runtime/preparation.hpp"
#include "runtime/thread_context.hpp"

#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/task_access.hpp>

#include <new>
#include <utility>

namespace millrace::detail {
namespace {

constexpr std::size_t longest_batch = 128;  // As many as one poll reports.

/// One turn of the fallback poller while it polls.
void serve_io(pool_core& pool, parker& sleeper) noexcept {
  work_queues& queues = pool.queues();
  std::size_t ran = 0;
  for (job next; ran < longest_batch && queues.try_pop_ordered_operation(false, next); ++ran) {
    run_io_operation(pool, next);
    if (pool.fallback().closed()) return;
  }
  const stealable found = queues.operations().synced_stealable(SIZE_MAX);
  const std::size_t left = found.jobs + found.lone_jobs;
  if (ran == 0 && left != 0) return os::nap();  // A worker is in the middle of one.
  // Operations that keep making others ready must not keep the reactor from being read.
  const time_point deadline = ran == 0 ? never : at_once;
  // A worker that has come back meanwhile may be asleep, and this thread may not get to what it finds.
  if (pool.io().wait(reactor::nobody, sleeper, deadline)) notify_after_push(pool, false);
}

void run_fallback_poller(pool_core& pool) noexcept {
  parker& sleeper = pool.fallback().enter();
  while (!pool.fallback().closed()) {
    const fallback_plan plan =
        pool.update_quietly([](scheduler& state) { return state.next_fallback_step(); });
    if (plan.status == fallback_status::polling) {
      serve_io(pool, sleeper);
    } else {
      sleeper.park_punctually(plan.real_deadline);
    }
  }
}

/// A completion that passes through no queue starts a worker as a posted handler would.
void grow_for_completion(pool_core& pool, const worker& self) noexcept {
  const std::size_t limit = pool.published().local_handler_limit();
  if (pool.signalled(signal::grow) ||
      (limit != unbounded && pool.queues().waiting_operations(self.index) > limit)) {
    report_job(pool, false, spawn_cause::handler_posted);
  }
}

}  // namespace

void set_io_driver(pool_core& pool, io_driver& driver) noexcept { pool.io().attach(driver); }

void start_io(pool_core& pool) {
  pool.home().settle();
  pool.fallback().start(pool.name() + "-io", pool.attributes(), [owner = pool.shared_from_this()] {
    run_in_host_frame(*owner, [&owner] { run_fallback_poller(*owner); });
  });
  pool.io().mark_started();
  pool.update_quietly([](scheduler& state) { state.io_started(); });
}

void push_io_operation(pool_core& pool, task&& operation) noexcept {
  handler_queues& operations = pool.queues().operations();
  const worker* self = this_worker(pool);
  // Nobody could be told of a failure, and the event would not come again.
  for (backoff patience;; patience.wait()) {
    try {
      if (self == nullptr || pool.signalled(signal::in_order))
        return operations.shared().force_push(operation);
      operations.push_local(self->index, operation);
      return;
    } catch (const std::bad_alloc&) {
      // Ignored: running the operations that wait frees their slots.
    }
  }
}

void post_io_operation(pool_core& pool, task&& operation) noexcept {
  push_io_operation(pool, std::move(operation));
  if (!pool.signalled(signal::notify | signal::fallback)) return;
  notify_fallback(pool);
  const worker* self = this_worker(pool);
  notify_after_push(pool, self != nullptr && pool.queues().local_size(self->index) <= 1);
}

void run_in_host_frame(const pool_core& pool, task body) noexcept {
  try {
    if (pool.host().run_in_frame != nullptr) pool.host().run_in_frame(body);
  } catch (...) {
    // Ignored: a frame that can fail to open only makes the body faster.
  }
  if (body) body();
}

bool run_io_operation(pool_core& pool, job& operation) noexcept {
  running_operation running{std::exchange(operation.ordered, false)};
  this_thread().operation = &running;
  pool.reports().guard([&] { task_access::invoke(operation.work); });
  task_access::reset(operation.work);
  this_thread().operation = nullptr;
  if (running.ordered) pool.queues().end_ordered_operation(true);
  return !running.completion_threw;
}

void dispatch_handler(pool_core& pool, task&& handler) {
  thread_context& context = this_thread();
  running_operation* running = context.pool == &pool ? context.operation : nullptr;
  if (running == nullptr || pool.signalled(signal::stopping)) return post_handler(pool, std::move(handler));
  stamp_handler(pool, handler);
  if (std::exchange(running->ordered, false)) pool.queues().end_ordered_operation(false);
  context.operation = nullptr;
  grow_for_completion(pool, *context.self);
  job completion{std::move(handler), job_kind::handler};
  context.self->order.note(job_kind::handler);
  if (!run_job(pool, *context.self, completion)) running->completion_threw = true;
  context.operation = running;
}

}  // namespace millrace::detail
