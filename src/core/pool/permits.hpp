#pragma once

// The pool's part in a task's permits: making them, and what follows when they are released.

#include "core/pool/pool_core.hpp"

#include <memory>

namespace millrace::detail {

/// Null if no gate applies. `own_gate` may be null. The result refers to `task.options` until it is bound.
std::unique_ptr<permit_set> make_permits(const pool_core& pool, const task_traits& task, gate* own_gate);

/// For a task that needs no place in the queue. See held_tasks::try_enter_now().
bool try_acquire_now(pool_core& pool, permit_set& permits, bool may_borrow) noexcept;
/// Records a task that was claimed without being queued as the holder of its permits, so that waits that need
/// one can find it.
void show_as_holder(task_record& record) noexcept;
/// Just before the task runs. The gates count its time if that is `on_worker`.
void start_using(pool_core& pool, permit_set& permits, bool on_worker) noexcept;

/// Passes the permits on, and queues the tasks that now have all of theirs. Does nothing if it has none.
void release_permits(pool_core& pool, permit_set& permits) noexcept;
/// The same for those that stand for a worker, when the task goes on without one.
void release_worker_permits(pool_core& pool, task_record& record) noexcept;

/// Queues tasks that were held, each of which has a reserved place.
void queue_runnable(pool_core& pool, permit_set_list& runnable) noexcept;
/// Fills the places that this thread has reserved, where user code inside queue_runnable() must see them
/// filled.
void queue_pending_runnable(pool_core& pool) noexcept;

}  // namespace millrace::detail
