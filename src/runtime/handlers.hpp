#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For a thread that is none of the pool's workers. False if the handler is to be destroyed, since a forked
/// child is destroying the pool. Throws `std::logic_error` if the pool is another process's.
bool accepts_outside_handlers(const pool_core& pool);

/// post_handler(), for a worker or a thread that has a `pool_visit`.
void queue_handler(pool_core& pool, task& handler);

}  // namespace millrace::detail
