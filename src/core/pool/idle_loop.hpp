#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Idles until there is a job for `self`. On entry `next` is empty, but keeps the kind of the last job.
/// Returns false if the worker is now `exiting`. With `must_poll`, I/O counts as a waiting job.
bool wait_for_job(pool_core& pool, worker& self, bool must_poll, job& next) noexcept;

}  // namespace millrace::detail
