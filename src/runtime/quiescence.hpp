// Waiting for a pool to run out of work.
#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// True once nothing runs, waits or is due.
bool wait_until_idle(pool_core& pool, time_point real_deadline);
/// The same, where a task that is at rest, a suspended coroutine and whatever waits for them do not count.
bool wait_until_quiescent(pool_core& pool, time_point real_deadline);

}  // namespace millrace::detail
