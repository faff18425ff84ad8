#pragma once

// Waiting for a pool to run out of work.

#include "pool_core.hpp"

namespace millrace::detail {

/// True once nothing runs, waits or is due.
bool wait_until_idle(pool_core& pool, time_point real_deadline);

/// For the destructor of a pool that is shut down: waits for its tasks, and for its handlers and what they
/// post in turn, up to a limit, since a handler may post itself for ever. On a worker, it takes part.
void finish_accepted_work(pool_core& pool) noexcept;

}  // namespace millrace::detail
