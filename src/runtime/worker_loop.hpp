#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

enum class loop_end : bool {
  retired,   ///< The worker is `exiting`.
  job_threw  ///< It is still `running`, and `on_uncaught` has been told.
};

/// Runs `first`, if there is one, and then whatever the pool has.
loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept;

}  // namespace millrace::detail
