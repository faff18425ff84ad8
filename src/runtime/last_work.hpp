#pragma once

#include "runtime/exit_watch.hpp"
#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For the destructor of a pool that is shut down. Waits for its tasks, and for its handlers and what they
/// post in turn, up to a limit, since a handler may post itself for ever. Cancels the coroutine tasks that
/// are then suspended, and does the same for the tasks that those held back. On a worker, it takes part.
void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept;

}  // namespace millrace::detail
