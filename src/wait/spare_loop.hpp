#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// The loop of a spare thread: runs the jobs that reviews order, until `self` is `exiting`.
void serve_as_spare(pool_core& pool, worker& self) noexcept;

}  // namespace millrace::detail
