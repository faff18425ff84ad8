#pragma once

// How a worker or a spare runs what a wait needs.

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Runs `record`, or its ready steps, if it is this pool's and can run. A plain task with a timeout could
/// keep this thread past it, so it needs `even_if_timed`. Returns true if it ran or ended the task.
bool run_needed(pool_core& pool, task_record& record, bool even_if_timed) noexcept;

/// Runs one handler inside a spare's wait, when no more spares can be started.
void run_handler_in_wait(pool_core& pool) noexcept;

}  // namespace millrace::detail
