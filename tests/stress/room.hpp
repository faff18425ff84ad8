#pragma once

#include "support/eventually.hpp"
#include "support/gate.hpp"

#include <millrace/options.hpp>

#include <cstddef>

namespace millrace::stress {

/// How many tasks an idle pool takes when none of them ends: `max_threads + queue_capacity`, unless it has
/// lost count of a worker or a place. Makes every worker a core worker.
template <class Pool>
std::size_t measure_room(Pool& pool) {
  const pool_config limits = pool.config();
  pool.reconfigure({.core_threads = limits.max_threads});
  const test::gate held;
  std::size_t admitted = 0;
  while (admitted < limits.max_threads) {
    // A worker on its way out may hold a place for a moment.
    if (!test::eventually([&] { return !pool.try_execute(held.waiter()); })) return admitted;
    if (!held.await_arrivals(++admitted)) return admitted - 1;
  }
  while (admitted <= limits.max_threads + limits.queue_capacity && !pool.try_execute([] {})) ++admitted;
  return admitted;
}

}  // namespace millrace::stress
