#include "runtime/coroutines.hpp"

#include "runtime/departure.hpp"
#include "runtime/execution.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/group_state.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"

#include <new>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

void fail_abandoned(pool_core& pool, task_record& record) noexcept {
  pool.reports().notify(&observer::after_execute, info_of(record), aborted_error());
  release_resources(pool, record);
  pool.drops().abandoned.add_shared();
  record.cut_short(drop_reason::cancelled);
  // It cancels no other member, since shutdown_now() may be about to return those.
  if (group_state* group = record.has_future ? nullptr : group_of(record))
    group->note_failure(error_of(drop_reason::shut_down, pool.describe()), false);
  leave_group(record);
}

std::vector<record_ptr<>> coroutines_if_stuck(pool_core& pool) noexcept {
  for (backoff patience;; patience.wait()) {
    try {
      return pool.read([&pool](const scheduler& state) {
        return state.is_stuck(pool) ? state.coroutines().oldest_first() : std::vector<record_ptr<>>();
      });
    } catch (const std::bad_alloc&) {
      // Ignored: it tries again, since no later call is certain to come.
    }
  }
}

}  // namespace

void end_coroutine(pool_core& pool, task_record& record, std::exception_ptr error, bool added,
                   bool on_worker) noexcept {
  const bool abandoned =
      added && !pool.update([&](scheduler& state) { return state.remove_coroutine(record); });
  if (abandoned) {
    pool.reports().guard([&] { record.finish(std::move(error), false); });
    return;
  }
  pool.reports().notify(&observer::after_execute, info_of(record), error);
  const auto length =
      pool.measured() ? pool.clock().now() - run_of(record).started : std::chrono::nanoseconds::zero();
  pool.update([&](scheduler& state) { state.count_coroutine(error != nullptr, length); });
  // A completion handler is a stranger to the task that waits further up this stack.
  conclude(pool, record, std::move(error), on_worker && !this_thread().inside_wait);
}

void abandon_coroutines(pool_core& pool) noexcept {
  while (const record_ptr record = pool.update([](scheduler& state) { return state.abandon_coroutine(); }))
    fail_abandoned(pool, *record);
}

bool abandon_coroutines_if_stuck(pool_core& pool, const awaited_tasks* caller) noexcept {
  if (!pool.signalled(signal::stopping)) return false;
  std::vector<record_ptr<>> candidates = coroutines_if_stuck(pool);
  // Newest first and one at a time, so that work which an older one awaits can end before that one does.
  for (bool any = false;; any = true) {
    const record_ptr record =
        pool.update([&](scheduler& state) { return state.begin_abandoning(candidates, pool, caller); });
    if (!record) return any;
    fail_abandoned(pool, *record);
    pool.update([](scheduler& state) { state.abandoning_ended(); });
  }
}

}  // namespace millrace::detail
