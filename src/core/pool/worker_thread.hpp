#pragma once

#include "core/pool/pool_core.hpp"

#include <string_view>

namespace millrace::detail {

/// Calls `body` once, inside the host's frame if it has one.
void run_in_host_frame(const pool_core& pool, task body) noexcept;

/// A worker's thread from its first job to its exit. Takes `first`, which may be empty.
void run_worker_thread(pool_core& pool, worker& self, std::string_view name, task& first) noexcept;

}  // namespace millrace::detail
