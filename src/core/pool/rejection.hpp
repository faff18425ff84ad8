#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Applies the rejection policy to a prepared task that was refused a reservation.
void reject(pool_core& pool, task& work, drop_reason reason, submit_mode mode, const rejection_policy& policy,
            time_point cancel_at);

/// Launches a prepared, resumable task on this thread. It counts as accepted without being queued. Returns
/// false, and leaves `work`, if the pool is closed or a limit does not let the task start now.
bool try_launch_in_caller(pool_core& pool, task& work);

/// Rejects the task as `rejection::abort()` does.
void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode);

}  // namespace millrace::detail
