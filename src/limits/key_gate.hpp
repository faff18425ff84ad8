#pragma once

#include "core/pool/pool_core.hpp"
#include "limits/limit_table.hpp"

#include <array>
#include <memory>
#include <string>

namespace millrace::detail {

/// Tasks with the same `task_options::key` run one at a time, in order of admission.
class key_gate final : public gate {
 public:
  key_gate(pool_core& pool, std::size_t max_per_key);

 private:
  /// Tasks with different keys seldom share one, and so seldom share a lock.
  struct alignas(64) shard {
    spin_lock guard;
    limit_table<named_limit> keys;
  };

  std::unique_ptr<permit> permit_for(const task_traits& task) override;
  limit& lock_limit(permit& claim) override;
  void forget(limit& unused) noexcept override;
  [[nodiscard]] std::string describe(const task_options& options) const override;

  shard& shard_of(std::size_t hash) noexcept { return shards_[hash % shards_.size()]; }

  std::array<shard, controlled ? 2 : 64> shards_;
};

}  // namespace millrace::detail
