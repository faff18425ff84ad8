#pragma once

// Waiting for a pool to run out of work.

#include "runtime/exit_watch.hpp"
#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// True once nothing runs, waits or is due.
bool wait_until_idle(pool_core& pool, time_point real_deadline);

/// The same, where a task that is at rest, a suspended coroutine and whatever waits for them do not count.
bool wait_until_quiescent(pool_core& pool, time_point real_deadline);

/// For the destructor of a pool that is shut down: waits for its tasks, and for its handlers and what they
/// post in turn, up to a limit, since a handler may post itself for ever. On a worker, it takes part.
void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept;

}  // namespace millrace::detail
