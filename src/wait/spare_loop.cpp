#include "wait/spare_loop.hpp"

#include "core/pool/execution.hpp"
#include "wait/needed_tasks.hpp"
#include "wait/registry.hpp"
#include "wait/spare_threads.hpp"
#include "wait/waiting.hpp"

#include <exception>
#include <utility>

namespace millrace::detail {

namespace {

/// Returns false if there is no job for a spare.
bool run_spare_job(pool_core& pool, worker& self) noexcept {
  spare_job taken = spares_of(pool).take_job(self);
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

void serve_as_spare(pool_core& pool, worker& self) noexcept {
  for (;;) {
    take_baton_if_in_use();
    const bool had_job = run_spare_job(pool, self);
    self.status.give_up_run_right();
    if (had_job) continue;
    if (!spares_of(pool).stays(self)) return;
    wait_registry::of_process().review_pool(pool);
    self.wakeup.park();
  }
}

}  // namespace millrace::detail
