#pragma once

#include "core/task/weak_record.hpp"
#include "wait/task_needs.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace millrace::detail {

struct suspended_coroutine {
  weak_record record;
  time_point since = never;
};

/// Groups suspended coroutines by name and origin, in memory that depends only on how many origins there are.
class coroutine_groups {
 public:
  struct group {
    std::size_t name_hash = 0, count = 0;
    suspended_coroutine oldest{};
    bool has_other_names = false;
  };

  void add(const suspended_coroutine& coroutine);
  /// The 10 largest, and then the 10 oldest of the rest. `is_wanted` is asked about each group's oldest.
  [[nodiscard]] std::vector<group> leaders(const std::function<bool(time_point since)>& is_wanted) &&;
  [[nodiscard]] std::size_t total() const noexcept { return total_; }

 private:
  boost::unordered_flat_map<std::pair<const char*, std::uint32_t>, std::vector<group>> by_origin_;
  std::size_t total_ = 0;
};

void for_each_suspended(pool_core& pool, const std::function<void(const weak_record&, suspension)>& visit);

}  // namespace millrace::detail
