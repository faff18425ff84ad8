#pragma once

#include "tasks/task_turn.hpp"

#include <millrace/detail/recycler.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

namespace millrace::detail {

/// The limit of a key or a tenant.
struct named_limit : run_limit, recycled {
  std::string name;
  std::size_t hash = 0;
};

/// Limits by name. A key comes and goes with each of its tasks, so that touches no other. Not thread-safe.
template <std::derived_from<named_limit> Limit>
class limit_table {
 public:
  /// Null if there is none.
  [[nodiscard]] Limit* find(std::string_view name) const noexcept {
    const auto found = limits_.find(hashed(name));
    return found != limits_.end() ? found->second.get() : nullptr;
  }

  /// True if it is new.
  std::pair<Limit&, bool> find_or_add(std::string_view name) {
    const hashed_name sought = hashed(name);
    if (const auto found = limits_.find(sought); found != limits_.end()) return {*found->second, false};
    std::unique_ptr<Limit> made(new Limit);
    made->name = name;
    made->hash = sought.hash;
    const hashed_name kept{made->name, made->hash};
    return {*limits_.try_emplace(kept, std::move(made)).first->second, true};
  }

  void erase(const Limit& limit) noexcept {
    limits_.erase(limits_.find(hashed_name{limit.name, limit.hash}));
    // Names come from clients, so a burst of them must not leave its buckets behind.
    constexpr std::size_t buckets_kept = 1024;
    if (limits_.bucket_count() <= buckets_kept || limits_.size() > limits_.bucket_count() / 32) return;
    try {
      limits_.rehash(4 * limits_.size());
    } catch (const std::bad_alloc&) {
      // Ignored: the next name to go tries again.
    }
  }

  void for_each(std::invocable<const Limit&> auto visit) const {
    for (const auto& entry : limits_) visit(*entry.second);
  }

 private:
  struct hashed_name {
    std::string_view text;
    std::size_t hash;

    bool operator==(const hashed_name& other) const noexcept {
      return hash == other.hash && text == other.text;
    }
  };
  struct known_hash {
    std::size_t operator()(const hashed_name& name) const noexcept { return name.hash; }
  };

  static hashed_name hashed(std::string_view name) noexcept {
    return {name, std::hash<std::string_view>()(name)};
  }

  boost::unordered_flat_map<hashed_name, std::unique_ptr<Limit>, known_hash> limits_;
};

}  // namespace millrace::detail
