#pragma once

#include "stress/soak/asio_pool.hpp"
#include "stress/soak/ledger.hpp"
#include "stress/soak/plan.hpp"

#include <millrace/stats.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace millrace::stress {

inline constexpr std::array every_counter{&pool_stats::accepted,      &pool_stats::completed,
                                          &pool_stats::failed,        &pool_stats::rejected,
                                          &pool_stats::ran_in_caller, &pool_stats::evicted,
                                          &pool_stats::expired,       &pool_stats::cancelled,
                                          &pool_stats::abandoned,     &pool_stats::handlers_completed,
                                          &pool_stats::timed_out};

/// What the threads of a round share.
struct stage {
  const plan& script;
  ledger& book;
  soak_pool& pool;
};

/// Makes a pool, loads and disturbs it, and destroys it. Returns its last statistics. Faults go to `book`.
pool_stats run_round(const plan& script, ledger& book);

/// Makes one producer's offers, and waits for their outcomes.
void produce(const stage& shared, std::size_t index);

/// Checks the ledger of a finished round against itself and the pool's counters. Returns how many jobs ran.
std::uint64_t audit(const plan& script, ledger& book, const pool_stats& counted);

}  // namespace millrace::stress
