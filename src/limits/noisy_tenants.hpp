#pragma once

#include "limits/limit_table.hpp"

#include <millrace/dump.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

namespace millrace::detail {

struct noisy_tenant {
  tenant_stats stats{};  ///< Its counters begin when it last became known.
  std::size_t hash = 0;
  std::chrono::nanoseconds score{};  ///< About how much of the workers' recent time it has had.
};

/// Finds the tenants that use the most time, in a fixed amount of memory, however many there are. A tenant
/// that is not known wears down the score of a weak one that is, and takes its place at zero. Not
/// thread-safe.
class noisy_tenants {
 public:
  void count_run(hashed_name tenant, std::chrono::nanoseconds length) noexcept;
  void count_rejection(hashed_name tenant) noexcept;
  [[nodiscard]] std::vector<noisy_tenant> all() const;

 private:
  struct entry {
    std::size_t hash = 0;
    std::chrono::nanoseconds score{}, run_time{};
    std::uint64_t completed = 0, rejected = 0;
    std::size_t length = 0;  // Zero if the entry is free.
  };
  static constexpr std::size_t sets = 16, ways = 4;

  /// Null if the tenant stays unknown.
  entry* charge(hashed_name tenant, std::chrono::nanoseconds cost) noexcept;

  std::array<entry, sets * ways> entries_;
  /// One byte more than is shown, to tell that a name is cut.
  std::array<std::array<char, shown_text_limit + 1>, sets * ways> names_{};
  std::chrono::nanoseconds since_decay_{};
};

}  // namespace millrace::detail
