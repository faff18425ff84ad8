#pragma once

// A pool's scheduled tasks, as a dump shows them.

#include "core/pool/pool_core.hpp"

#include <cstddef>
#include <vector>

namespace millrace::detail {

struct periodic_list {
  std::vector<periodic_snapshot> shown;  ///< See pool_control::periodic_tasks().
  std::size_t others = 0;
};

periodic_list periodic_tasks_of(const pool_core& pool);
std::vector<wall_task_snapshot> first_wall_tasks(const pool_core& pool);

}  // namespace millrace::detail
