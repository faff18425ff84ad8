#pragma once

#include "limits/tenant_order.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace millrace::detail {

/// The accounts of tenants that have no tasks now, in a fixed amount of memory. Without them, a tenant that
/// sends one task at a time would never pay for it. Tenants are known by their hashes alone. Not thread-safe.
class recent_tenants {
 public:
  /// Takes the place of the tenant that owes least.
  void remember(std::size_t hash, const tenant_account& account) noexcept {
    auto& set = set_of(hash);
    const auto own = std::ranges::find(set, hash, &entry::hash);
    *(own != set.end() ? own : std::ranges::min_element(set, {}, &entry::virtual_time)) = {
        hash, account.virtual_time, account.estimate};
  }

  void restore(std::size_t hash, tenant_account& account) noexcept {
    auto& set = set_of(hash);
    const auto own = std::ranges::find(set, hash, &entry::hash);
    if (own == set.end()) return;
    account.virtual_time = own->virtual_time;
    account.estimate = own->estimate;
  }

 private:
  struct entry {
    std::size_t hash = 0;
    double virtual_time = 0, estimate = 0;
  };

  std::array<entry, 8>& set_of(std::size_t hash) noexcept { return sets_[hash % sets_.size()]; }

  std::array<std::array<entry, 8>, 256> sets_;
};

}  // namespace millrace::detail
