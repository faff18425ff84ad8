// Queues handlers: Asio's own work, which is never refused.

#include "core/pool/handlers.hpp"

#include "core/pool/notifying.hpp"
#include "core/pool/preparing.hpp"
#include "core/pool/use_guard.hpp"

#include <memory>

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
  if (over_limit ||
      (bits & (signal::notify | signal::grow | signal::handler_thread | signal::handler_watch)) != 0) {
    if ((bits & signal::handler_thread) != 0) pool.io().wake_handler_thread();
    // A worker that is polling decides for itself when its completions are worth a wake-up.
    const bool lone =
        local && (this_thread().io == io_phase::polling || handlers.size_of_local_queue(self->index) <= 1);
    const bool notify = must_notify(bits, lone);
    const bool may_grow = over_limit || (bits & signal::grow) != 0;
    if (notify || may_grow || (bits & signal::handler_watch) != 0)
      report_job(pool, notify, may_grow ? spawn_cause::handler_posted : spawn_cause::none);
  }
  if (pool.measured()) [[unlikely]] {
    const std::size_t size = local ? handlers.size_of_local_queue(self->index) : handlers.shared().size();
    for (pool_service* service : pool.submission_services()) service->handler_posted(size);
  }
}

/// Marks an idle poller as running. Otherwise the scheduler would wake this same worker for the completion.
void leave_idleness(pool_core& pool, worker& self) noexcept {
  if (pool.update([&](scheduler& state) { return state.poller_found_work(self); })) {
    this_thread().io = io_phase::polling;
  }
}

}  // namespace

bool accepts_outside_handlers(const pool_core& pool) {
  if (pool.process().is_here()) [[likely]]
    return true;
  if (pool.left_behind()) return false;  // Asio's services post as they shut down.
  pool.process().check();
  return true;
}

void queue_handler(pool_core& pool, task& handler) {
  worker* self = this_worker(pool);
  if (self != nullptr && this_thread().io == io_phase::idle_poller) [[unlikely]]
    leave_idleness(pool, *self);
  push_handler(pool, self, handler);
}

void post_handler(pool_core& pool, task&& handler) {
  // The destructor joins the workers, so they need no use guard.
  if (this_worker(pool) != nullptr) return queue_handler(pool, handler);
  if (!accepts_outside_handlers(pool)) return;
  const use_guard in_use(pool);
  push_handler(pool, nullptr, handler);
}

void* owner_of(const pool_core& pool) noexcept { return pool.host().owner; }

bool runs_on_this_thread(const pool_core& pool) noexcept { return this_thread().pool == &pool; }

bool can_run_handlers_here(const pool_core& pool) noexcept {
  return runs_on_this_thread(pool) && !pool.signalled(signal::stopping);
}

std::weak_ptr<pool_core> weak_reference(pool_core& pool) noexcept { return pool.weak_from_this(); }

}  // namespace millrace::detail
