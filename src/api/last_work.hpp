#pragma once

#include "process/exit_watch.hpp"

namespace millrace::detail {

/// For the destructor of a pool that is shut down. Waits for its tasks, and for its handlers and what they
/// post in turn, up to a limit, since a handler may post itself forever. Then cancels the suspended coroutine
/// tasks, and repeats for the tasks that those held back. On a worker, it runs jobs itself.
void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept;

}  // namespace millrace::detail
