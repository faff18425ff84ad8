#pragma once

#include <cstdint>
#include <string>

namespace millrace::stress {

/// Loads and resizes a limiter whose permits go into a pool's tasks, and then ends the two in some order.
/// Returns the first fault, or nothing.
std::string run_limiter_round(std::uint64_t seed);

}  // namespace millrace::stress
