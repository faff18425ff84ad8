#include "runtime/spares.hpp"

#include "runtime/awaited.hpp"
#include "runtime/execution.hpp"
#include "runtime/spawning.hpp"
#include "sync/review_alarm.hpp"

#include <exception>

namespace millrace::detail {

bool start_spare(pool_core& pool) noexcept {
  if (const auto order = pool.update_quietly([](scheduler& state) { return state.begin_spare(); })) {
    new_thread made = make_thread(pool, *order);
    if (made.pending) {
      pool.update([&](scheduler& state) {
        state.spare_started(*order->member, std::move(made.handle), std::move(made.name));
      });
      return true;
    }
    pool.update([&](scheduler& state) { state.spare_failed(order->member); });
    pool.update_quietly([](scheduler& state) { return state.withdraw_spare_orders(); });
    return false;
  }
  pool.update_quietly([](scheduler& state) { return state.withdraw_spare_orders(); });
  review_alarm::of_process().request();
  return true;
}

void withdraw_spare_orders(pool_core& pool) noexcept {
  if (!pool.signalled(signal::spares)) return;
  pool.update_quietly([](scheduler& state) { return state.withdraw_spare_orders(); });
  review_alarm::of_process().request();
}

void serve_as_spare(pool_core& pool, worker& self) noexcept {
  for (;;) {
    take_baton_if_in_use(pool);
    spare_step step = pool.update([&](scheduler& state) { return state.next_spare_step(self); });
    const bool has_job = step.needed || step.handler;
    if (step.needed) run_needed(pool, *step.needed, true);
    job next{std::move(step.handler), job_kind::handler};
    if (next.work && !drop_if_stopped(pool, next) && !run_job(pool, self, next) &&
        pool.terminates_on_throw()) {
      std::terminate();
    }
    step.needed = {};
    if (has_job) self.count_job();
    baton::give_up(self.status);
    if (step.leaves) return;
    if (!has_job) self.wakeup.park_until(never);
  }
}

}  // namespace millrace::detail
