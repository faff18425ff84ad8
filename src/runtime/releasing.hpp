#pragma once

// How a task whose turn has come gets into the queue, and how a held one leaves.

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For `effects::released`.
void queue_released(pool_core& pool, const turn_chain& released) noexcept;

/// Fills the places that this thread has reserved, where user code inside queue_released() must see them
/// filled.
void queue_pending_releases(pool_core& pool) noexcept;

/// After queueing a task that has a turn or a group. Until then nobody could look for it there.
void announce_queued(pool_core& pool, task_record& record) noexcept;

/// Takes a record that has just ended out of the held tasks, if it is still there.
void remove_from_held(pool_core& pool, task_record& record) noexcept;

}  // namespace millrace::detail
