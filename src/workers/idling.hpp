#pragma once

// What a worker does between jobs, and how it is called back.

#include "pool_lock.hpp"

namespace millrace::detail {

/// Idles until there is a job for `self`. False if it is to leave instead, and is now `leaving`.
bool wait_for_job(pool_core& pool, worker& self, job& next) noexcept;

/// Sees to it that an idle worker, if there is one, looks for work.
void wake_one(pool_lock& lock) noexcept;

/// Has an idle worker go on letting waiters in. False if none can be relied on.
bool call_admitter(pool_lock& lock) noexcept;

/// When an idle worker's keep-alive runs out, by the pool's clock. `never` if the pool needs it.
time_point retirement_time(pool_lock& lock, const worker& member) noexcept;

/// To call when a worker joins. Those who parked while the pool needed them all have no wake-up set.
void start_keep_alives(pool_lock& lock) noexcept;

/// Whether a closing pool is still owed handlers or scheduled tasks.
bool expects_work(pool_lock& lock) noexcept;

}  // namespace millrace::detail
