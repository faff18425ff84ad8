#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace bench {

/// One measurement, as given on the command line. main.cpp describes each field.
struct settings {
  std::size_t workers = 2;
  std::size_t pools = 1;
  std::size_t producers = 1;
  std::size_t tasks = 200'000;
  std::size_t chains = 1;
  std::size_t connections = 1;
  std::size_t clients = 1;
  std::size_t pending = 1'000'000;
  std::size_t deadline_ms = 100;
  std::size_t body_bytes = 13;
  double seconds = 0.08;
  double load = 1;
  std::optional<std::size_t> work_ns{};
  std::optional<std::size_t> capacity{};
  std::string queue = "fifo";
  std::string feature = "none";

  /// The length of a task that is never empty.
  [[nodiscard]] std::size_t task_ns() const noexcept { return work_ns.value_or(1'000); }
};

using figures = std::map<std::string, double>;
using workload_table = std::map<std::string, figures (*)(const settings&)>;

/// What this program can measure. Each file in contestants/ defines it.
workload_table workloads();

}  // namespace bench
