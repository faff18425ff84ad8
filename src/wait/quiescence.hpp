// Waiting for a pool to run out of work.
#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

bool wait_for_termination(pool_core& pool, time_point real_deadline);

/// Returns true once no job is running, waiting or due, and false at the deadline.
bool wait_until_idle(pool_core& pool, time_point real_deadline);
/// As wait_until_idle(), but ignores sleeping tasks, suspended coroutines and whatever waits for them.
bool wait_until_quiescent(pool_core& pool, time_point real_deadline);

}  // namespace millrace::detail
