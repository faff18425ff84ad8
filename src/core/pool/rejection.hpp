#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Applies the rejection policy to a prepared task that was refused a reservation.
void reject(pool_core& pool, task& work, drop_reason reason, submit_mode mode, const rejection_policy& policy,
            time_point cancel_at);

/// Rejects the task as `rejection::abort()` does.
void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode);

}  // namespace millrace::detail
