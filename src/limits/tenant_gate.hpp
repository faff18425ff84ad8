#pragma once

#include "limits/noisy_tenants.hpp"
#include "limits/recent_tenants.hpp"
#include "limits/tenant_order.hpp"

#include <millrace/queues.hpp>
#include <millrace/stats.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::detail {

class pool_core;

/// What is reported of one tenant that has a weight, or of all the others.
struct tenant_totals {
  counter rejected;
  counter completed;  ///< Written under the gate's lock, as is the next.
  reported<double> nanoseconds;
};

struct tenant_limit : named_limit {
  using named_limit::named_limit;

  [[nodiscard]] std::size_t waiting() const noexcept { return held_count + queued.load(); }

  tenant_account account;
  tenant_totals* totals = nullptr;
  bool has_weight = false;  ///< It is then never forgotten.
  std::uint8_t size_class = 0;
  list_hook in_size_class;
};

/// The limits of `queues::fair()` on each `task_options::tenant`. Its one lock guards the `tenant_order` too.
class tenant_gate final : public gate {
 public:
  explicit tenant_gate(fair_options options);

  [[nodiscard]] spin_lock& guard() noexcept { return guard_; }
  [[nodiscard]] tenant_order& order() noexcept { return order_; }
  [[nodiscard]] const tenant_order& order() const noexcept { return order_; }

  /// For a task that has passed this gate.
  [[nodiscard]] tenant_permit& permit_of(const task_record& record) const noexcept;
  static tenant_limit& tenant_of(const permit& bound) noexcept {
    return static_cast<tenant_limit&>(*bound.at);
  }

  /// See pool_control::tenants().
  [[nodiscard]] std::vector<tenant_stats> statistics();
  /// See pool_dump::busiest_tenants.
  [[nodiscard]] std::vector<tenant_stats> busiest_without_weight();

 private:
  std::unique_ptr<permit> permit_for(const task_traits& task) override;
  limit& lock_limit(permit& claim) override;
  [[nodiscard]] std::string describe(const task_options& options) const override;
  void forget(limit& unused) noexcept override;
  void waiting_rose(limit& busier) noexcept override;
  void permit_ended(permit& claim, std::optional<std::chrono::nanoseconds> ran) noexcept override;
  [[nodiscard]] bool chooses_victims() const noexcept override { return true; }
  record_ptr choose_victim(bool or_queued) noexcept override;
  record_ptr oldest_queued(limit& busy) noexcept override;
  void count_rejection(const task_options& options) noexcept override;

  tenant_totals& totals_of(std::string_view tenant) noexcept;
  tenant_limit& find_or_add(hashed_name name);
  void file_by_size(tenant_limit& tenant) noexcept;
  tenant_limit* busiest_in_class(std::size_t size_class, bool or_queued) noexcept;

  const std::map<std::string, unsigned> weights_;
  std::map<std::string, tenant_totals, std::less<>> weighted_;  // Its keys never change.
  tenant_totals others_;

  alignas(line_size) spin_lock guard_;  // Guards all below.
  tenant_order order_;
  recent_tenants recent_;
  noisy_tenants noisy_;
  std::array<limit_table<tenant_limit>, controlled ? 1 : 256> tenants_;
  /// Tenants by the bit width of their waiting(), so that eviction needs no scan. A tenant moves up at once,
  /// and down only when an eviction finds it too high.
  std::array<intrusive_list<tenant_limit, &tenant_limit::in_size_class>, 65> by_size_;
};

/// Null unless the pool's queue is `queues::fair()`.
tenant_gate* tenant_gate_of(pool_core& pool) noexcept;

}  // namespace millrace::detail
