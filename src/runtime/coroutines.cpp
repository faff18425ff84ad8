#include "runtime/coroutines.hpp"

#include "runtime/departure.hpp"
#include "runtime/execution.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/group_state.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"

#include <new>
#include <utility>

namespace millrace::detail {
namespace {

void count_abandoned(pool_core& pool, task_record& record) noexcept {
  pool.reports().notify(&observer::after_execute, info_of(record), aborted_error());
  release_resources(pool, record);
  pool.drops().abandoned.add_shared();
  // It cancels no other member, since shutdown_now() may be about to return those.
  if (group_state* group = record.has_future ? nullptr : group_of(record))
    group->note_failure(error_of(drop_reason::shut_down, pool.describe()), false);
}

}  // namespace

void end_coroutine(pool_core& pool, task_record& record, std::exception_ptr error, bool added,
                   bool on_worker) noexcept {
  // A completion handler is no part of the task that waits further up this stack.
  on_worker = on_worker && !this_thread().inside_wait;
  const coroutine_end end =
      added ? pool.update([&](scheduler& state) { return state.remove_coroutine(record); })
            : coroutine_end::own;
  if (end == coroutine_end::counted || (end == coroutine_end::cancelled && is_aborted(error))) {
    if (end != coroutine_end::counted) count_abandoned(pool, record);
    pool.reports().guard([&] { record.finish(record.is_series ? nullptr : std::move(error), false); });
    return;
  }
  pool.reports().notify(&observer::after_execute, info_of(record), error);
  const auto length =
      pool.measured() ? pool.clock().now() - run_of(record).started : std::chrono::nanoseconds::zero();
  pool.update([&](scheduler& state) { state.count_coroutine(error != nullptr, length); });
  conclude(pool, record, std::move(error), on_worker);
}

bool cancel_coroutines(pool_core& pool) noexcept {
  try {
    const auto started = pool.update([](scheduler& state) { return state.cancel_coroutines(); });
    for (const record_ptr<>& coroutine : started) coroutine->request_stop();
    return !started.empty();
  } catch (const std::bad_alloc&) {
    return false;  // The stop that follows needs no memory.
  }
}

void count_suspended_coroutines(pool_core& pool) noexcept {
  while (const record_ptr record =
             pool.update([](scheduler& state) { return state.take_suspended_coroutine(); }))
    count_abandoned(pool, *record);
}

}  // namespace millrace::detail
