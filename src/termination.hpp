#pragma once

#include "pool_lock.hpp"

namespace millrace::detail {

/// To call when something that a closing pool waits for has gone. Sends idle workers home, terminates the
/// pool if nothing is left, and wakes those who wait. Lets go of the lock meanwhile.
void settle(pool_lock& lock) noexcept;

/// True once terminated. Retries starting a worker for stranded work. Lets go of the lock meanwhile.
bool wait_for_termination(pool_lock& lock, time_point real_deadline);

/// Joins the threads of a pool that has no worker left but, perhaps, the caller.
void join_threads(pool_core& pool) noexcept;

}  // namespace millrace::detail
