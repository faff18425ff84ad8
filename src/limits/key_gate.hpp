#pragma once

#include "core/pool/pool_core.hpp"
#include "core/task/weak_record.hpp"
#include "limits/limit_table.hpp"

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace millrace::detail {

struct busy_key {
  std::string name;
  std::size_t held_back = 0;
  weak_record holder{};  ///< Null if it is still being submitted.
};

/// Tasks with the same `task_options::key` run one at a time, in order of admission.
class key_gate final : public gate {
 public:
  key_gate(pool_core& pool, std::size_t max_per_key);

  /// Up to `most` of the keys that hold tasks back, the busiest first.
  [[nodiscard]] std::vector<busy_key> busiest(std::size_t most);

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
