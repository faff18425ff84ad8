#pragma once

#include "support/eventually.hpp"

#include <millrace/pool_control.hpp>
#include <millrace/stats.hpp>

#include <gtest/gtest.h>
#include <cstdint>

namespace millrace::test {

/// Succeeds once every accepted task is accounted for. A running task is not, so the pool must come to rest.
inline testing::AssertionResult counters_balance(const pool_control& pool) {
  pool_stats now;
  const bool balanced = eventually([&] {
    now = pool.stats();
    return now.accepted == now.completed + now.evicted + now.expired + now.cancelled + now.abandoned +
                               now.queue_size + now.scheduled;
  });
  if (balanced) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "accepted " << now.accepted << ", but completed " << now.completed
                                     << ", evicted " << now.evicted << ", expired " << now.expired
                                     << ", cancelled " << now.cancelled << ", abandoned " << now.abandoned
                                     << ", queued " << now.queue_size << ", scheduled " << now.scheduled;
}

/// Succeeds once a statistic has that value, as in `reaches(pool, &pool_stats::pool_size, 2)`.
template <class Count>
testing::AssertionResult reaches(const pool_control& pool, Count pool_stats::* field, std::uint64_t value) {
  if (eventually([&] { return pool.stats().*field == value; })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it is " << pool.stats().*field << ", not " << value;
}

}  // namespace millrace::test
