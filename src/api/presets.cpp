#include <millrace/presets.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace millrace::presets {

pool_options fixed(std::size_t threads) { return {.core_threads = threads, .max_threads = threads}; }

pool_options single() { return fixed(1); }

pool_options cached(std::size_t max_threads) {
  return {.core_threads = 0, .max_threads = max_threads, .queue_capacity = handoff};
}

pool_options work_stealing(std::size_t threads) {
  pool_options options = fixed(threads);
  options.queue = queues::work_stealing();
  return options;
}

pool_options cpu_bound() { return fixed(available_cpus()); }

pool_options io_bound(double wait_to_compute_ratio) {
  if (!std::isfinite(wait_to_compute_ratio) || wait_to_compute_ratio < 0) {
    throw std::invalid_argument("millrace: wait_to_compute_ratio must be a finite number, zero or more");
  }
  const double wanted = std::ceil(static_cast<double>(available_cpus()) * (1 + wait_to_compute_ratio));
  pool_options options = fixed(static_cast<std::size_t>(std::min(wanted, static_cast<double>(thread_limit))));
  options.allow_core_timeout = true;
  return options;
}

}  // namespace millrace::presets
