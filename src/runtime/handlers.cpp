// The way in for Asio's own work, which is never refused.

#include "runtime/handlers.hpp"

#include "runtime/notifying.hpp"
#include "runtime/preparation.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/visit.hpp"

namespace millrace::detail {
namespace {

[[gnu::always_inline]] inline void push_handler(pool_core& pool, const worker* self, task& handler) {
  stamp_handler(pool, handler);
  handler_queues& handlers = pool.queues().handlers();
  const bool local = self != nullptr && !pool.signalled(signal::in_order);
  bool over_limit = false;
  if (local) {
    over_limit = handlers.push_local(self->index, handler) > pool.published().local_handler_limit();
  } else if (!handlers.shared().try_push(handler)) {
    over_limit = true;
    handlers.shared().force_push(handler);
  }

  const signal_bits bits = pool.signals();
  if (over_limit || (bits & (signal::notify | signal::grow | signal::runner | signal::handler_watch)) != 0) {
    if ((bits & signal::runner) != 0 && !is_runner(pool)) pool.runner().wakeup.unpark();
    // A worker that is polling decides for itself when its completions are worth a wake-up.
    const bool lone =
        local && (this_thread().io == io_phase::polling || handlers.size_of_local_queue(self->index) <= 1);
    const bool notify = must_notify(bits, lone);
    const bool may_grow = over_limit || (bits & signal::grow) != 0;
    if (notify || may_grow || (bits & signal::handler_watch) != 0)
      report_job(pool, notify, may_grow ? spawn_cause::handler_posted : spawn_cause::none);
  }
  if (pool.measured()) [[unlikely]]
    pool.handler_posted(local ? handlers.size_of_local_queue(self->index) : handlers.shared().size());
}

/// Otherwise the scheduler would wake this very worker for the completion.
void leave_idleness(pool_core& pool, worker& self) noexcept {
  if (pool.update([&](scheduler& state) { return state.poller_found_work(self); })) {
    this_thread().io = io_phase::polling;
  }
}

}  // namespace

bool accepts_outside_handlers(const pool_core& pool) {
  if (pool.home().is_here()) [[likely]]
    return true;
  if (pool.left_behind()) return false;  // Asio's services post as they shut down.
  pool.home().check();
  return true;
}

void queue_handler(pool_core& pool, task& handler) {
  worker* self = this_worker(pool);
  if (self != nullptr && this_thread().io == io_phase::idle_poller) [[unlikely]]
    leave_idleness(pool, *self);
  push_handler(pool, self, handler);
}

void post_handler(pool_core& pool, task&& handler) {
  // The destructor joins the workers, so they need no visit.
  if (this_worker(pool) != nullptr) return queue_handler(pool, handler);
  if (!accepts_outside_handlers(pool)) return;
  const pool_visit visit(pool);
  push_handler(pool, nullptr, handler);
}

void* owner_of(const pool_core& pool) noexcept { return pool.host().owner; }

bool runs_on_this_thread(const pool_core& pool) noexcept { return this_thread().pool == &pool; }

bool can_run_handlers_here(const pool_core& pool) noexcept {
  return runs_on_this_thread(pool) && !pool.signalled(signal::stopping);
}

std::weak_ptr<pool_core> weak_reference(pool_core& pool) noexcept { return pool.weak_from_this(); }

pool_core* coroutine_host(task_record& record) noexcept {
  return static_cast<pool_core*>(run_of(record).host.get());
}

}  // namespace millrace::detail
