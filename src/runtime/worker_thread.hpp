#pragma once

#include "runtime/pool_core.hpp"

#include <string_view>

namespace millrace::detail {

/// A worker's thread from its first job to its exit. Takes `first`, which may be empty.
void run_worker_thread(pool_core& pool, worker& self, std::string_view name, task& first) noexcept;

}  // namespace millrace::detail
