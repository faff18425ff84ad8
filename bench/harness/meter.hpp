#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "harness/settings.hpp"

namespace bench {

using clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

/// What the whole process has spent since construction.
class meter {
 public:
  meter();

  [[nodiscard]] double seconds() const;

  /// `ns`, `cpu_ns`, `allocations` and context `switches` for each of that many operations; `total_ns` and
  /// `cpu_percent`, of one core, for them all. `pool_cpu_ns` is `cpu_ns` without the calling thread.
  [[nodiscard]] figures per(std::size_t operations) const;

 private:
  std::uint64_t allocations_;
  long switches_;
  nanoseconds cpu_, own_cpu_;
  clock::time_point start_;
};

/// Warms up, then times rounds of `tasks` operations until `seconds` have passed. `round(n)` makes `n`
/// operations, each of which calls `ledger::count()`.
figures time_rounds(const settings& given, const std::function<void(std::size_t)>& round);

/// Nanoseconds that this share of `samples` does not exceed. Throws if there are none.
double quantile(std::vector<nanoseconds> samples, double share);

double resident_bytes();
double peak_resident_bytes();
/// Allocated and not freed, whether or not it is resident.
double heap_bytes();

/// How often threads other than this one have blocked, which each wake-up ends with.
double sleeps_of_other_threads();

/// Keeps a core busy, as a task that computes would.
inline void work_for(nanoseconds length) noexcept {
  const auto end = clock::now() + length;
  while (clock::now() < end) {
  }
}

/// The size of part `index` when `total` is cut into `parts`.
constexpr std::size_t share_of(std::size_t total, std::size_t parts, std::size_t index) noexcept {
  return total / parts + (index < total % parts ? 1 : 0);
}

}  // namespace bench
