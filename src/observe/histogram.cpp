#include <millrace/stats.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <numeric>

namespace millrace {

std::uint64_t histogram::count() const noexcept {
  return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
}

std::chrono::nanoseconds histogram::quantile(double share) const noexcept {
  const auto total = static_cast<double>(count());
  const double wanted = std::min(share * total, total);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    seen += buckets[bucket];
    if (seen != 0 && static_cast<double>(seen) >= wanted) return upper_bound(bucket);
  }
  return {};
}

}  // namespace millrace
