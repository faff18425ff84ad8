#pragma once

#include <millrace/detail/weak_registry.hpp>
#include <millrace/pool_control.hpp>

#include <optional>
#include <string_view>
#include <vector>

namespace millrace {

/// Pools by name. It keeps none alive: a destroyed pool drops out, and its name is free again. Names are
/// compared as they are published, with U+FFFD for what is not UTF-8. Thread-safe.
class pool_registry {
 public:
  /// Lists `pool` under its name, or throws `std::invalid_argument` if that is taken. A pool that is already
  /// destroyed is ignored.
  void add(const weak_pool& pool);

  /// Frees the name, and leaves the pool running. False if there is no such pool.
  bool remove(std::string_view name);

  /// Empty if there is no such pool. The handle stays safe to use after the pool is destroyed.
  [[nodiscard]] std::optional<pool_control> find(std::string_view name) const;

  /// A handle on each pool that still exists, in order of name.
  [[nodiscard]] std::vector<pool_control> pools() const;

 private:
  detail::weak_registry<weak_pool> pools_;
};

}  // namespace millrace
