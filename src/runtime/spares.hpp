// The threads that stand in for workers which wait. A review in src/wait calls for them.
#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// After `spare_call::needs_thread`. False if the thread factory fails.
bool start_spare(pool_core& pool) noexcept;
void withdraw_spare_orders(pool_core& pool) noexcept;

/// Runs what the spares are told to, until `self` is `exiting`.
void serve_as_spare(pool_core& pool, worker& self) noexcept;

}  // namespace millrace::detail
