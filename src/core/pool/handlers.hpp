#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// For a thread that is not one of the pool's workers. Returns false if the handler must be destroyed because
/// a forked child is destroying the pool. Throws `std::logic_error` on any other use in a forked child.
bool accepts_outside_handlers(const pool_core& pool);

/// As post_handler(), for a worker or a thread that has a `use_guard`.
void queue_handler(pool_core& pool, task& handler);

}  // namespace millrace::detail
