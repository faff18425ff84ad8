#include "runtime/spares.hpp"

#include "runtime/awaited.hpp"
#include "runtime/execution.hpp"
#include "runtime/spawning.hpp"
#include "sync/review_alarm.hpp"
#include "wait/registry.hpp"

#include <exception>

namespace millrace::detail {

namespace {

/// False if there is none.
bool run_spare_job(pool_core& pool, worker& self) noexcept {
  spare_job taken = pool.update([&](scheduler& state) { return state.take_spare_job(self); });
  if (!taken.needed && !taken.handler) return false;
  if (taken.needed) {
    run_needed(pool, *taken.needed, true);
  } else if (job next{std::move(taken.handler), job_kind::handler}; !drop_if_stopped(pool, next)) {
    if (!run_job(pool, self, next) && pool.terminates_on_throw()) std::terminate();
  }
  self.count_job();
  return true;
}

}  // namespace

bool start_spare(pool_core& pool) noexcept {
  const auto order = pool.update_quietly([](scheduler& state) { return state.begin_spare(); });
  new_thread made = order ? make_thread(pool, *order) : new_thread();
  if (made.pending) {
    pool.update([&](scheduler& state) {
      state.spare_started(*order->member, std::move(made.handle), std::move(made.name));
    });
    return true;
  }
  pool.update([&](scheduler& state) {
    if (order) state.spare_failed(order->member);
    return state.withdraw_spare_orders();
  });
  return !order;
}

void withdraw_spare_orders(pool_core& pool) noexcept {
  if (!pool.signalled(signal::spares)) return;
  pool.update_quietly([](scheduler& state) { return state.withdraw_spare_orders(); });
  review_alarm::of_process().request();
}

void serve_as_spare(pool_core& pool, worker& self) noexcept {
  for (;;) {
    if (baton* in_use = pool.baton_in_use()) in_use->take();
    const bool had_job = run_spare_job(pool, self);
    baton::give_up(self.status);
    if (had_job) continue;
    if (!pool.update([&](scheduler& state) { return state.spare_stays(self); })) return;
    wait_registry::of_process().review_pool(pool);
    self.wakeup.park();
  }
}

}  // namespace millrace::detail
