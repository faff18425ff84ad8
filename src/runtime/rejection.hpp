#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Applies the pool's policy to a prepared task that found no place.
void reject(pool_core& pool, task& work, drop_reason reason, submit_mode mode, const rejection_policy& policy,
            time_point cancel_at);

/// Refuses it as `rejection::abort()` does.
void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode);

}  // namespace millrace::detail
