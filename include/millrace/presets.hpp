#pragma once

#include <millrace/options.hpp>

#include <cstddef>

/// Options for common pools, to use as they are or to adjust. All are bounded. The functions are thread-safe.
/// A bad number of threads throws only when a pool is made from the result.
namespace millrace::presets {

/// Sets both `core_threads` and `max_threads` to `threads`.
pool_options fixed(std::size_t threads);

/// One worker, so that tasks run one at a time, in order.
pool_options single();

/// No queue and no core: a task goes to an idle worker or a new one, and workers leave after a minute idle.
pool_options cached(std::size_t max_threads);

/// As `fixed()`, on `queues::work_stealing()`.
pool_options work_stealing(std::size_t threads = available_cpus());

/// A worker for each available processor.
pool_options cpu_bound();

/// `available_cpus() * (1 + wait_to_compute_ratio)` workers, rounded up, which leave after a minute idle. A
/// ratio that is negative or not finite throws `std::invalid_argument`.
pool_options io_bound(double wait_to_compute_ratio);

}  // namespace millrace::presets
