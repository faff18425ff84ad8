#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Idles until there is a job for `self`. `next` is empty, and still has the kind of the last. False if the
/// worker is to leave instead, and is now `exiting`. With `must_poll`, I/O counts as a job that waits.
bool wait_for_job(pool_core& pool, worker& self, bool must_poll, job& next) noexcept;

}  // namespace millrace::detail
