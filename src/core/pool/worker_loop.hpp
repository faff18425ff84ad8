#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

enum class loop_end : bool {
  retired,   ///< The worker is `exiting`.
  job_threw  ///< The worker is still `running`, and `on_uncaught` has been told.
};

/// Runs `first`, if there is one, and then the pool's jobs until the worker retires or a job throws.
loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept;

}  // namespace millrace::detail
