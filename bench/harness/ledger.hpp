#pragma once

#include <cstdint>

#include "harness/tally.hpp"

/// Checks that a contestant does all the work it is given, and no more.
namespace bench::ledger {

using done = tally<struct done_tag>;

/// Every task calls this once.
inline void count() noexcept { done::add(); }

/// Waits until `more` further tasks have been counted, and throws if they stop coming. It polls, so a timed
/// caller first blocks until the work is nearly done. Main thread only.
void await(std::uint64_t more);

/// Throws unless exactly the awaited tasks were counted. Called once the pool is destroyed.
void verify();

}  // namespace bench::ledger
