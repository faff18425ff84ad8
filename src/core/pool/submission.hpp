#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// For a resumable task whose launch is quick, and which goes on elsewhere. It is launched on this thread,
/// and so needs no worker and no place in the queue. If it may not start now, this is submit_task() in the
/// mode `posting`.
void launch_or_submit(pool_core& pool, task&& work);

}  // namespace millrace::detail
