#pragma once

#include "symbols.hpp"

#include <vector>

namespace millrace::detail {

/// Removes the outer frames by which a worker got to the user's code. Leaves any other thread's stack whole.
void drop_worker_frames(std::vector<resolved_frame>& frames);

}  // namespace millrace::detail
