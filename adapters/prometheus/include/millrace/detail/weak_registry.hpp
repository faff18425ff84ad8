#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::detail {

template <class Weak>
concept weak_handle = requires(const Weak& handle) { handle.lock().has_value(); };

/// Pools or limiters by name. One that is destroyed drops out, and its name is free again. Names are compared
/// as they are published. Thread-safe.
template <weak_handle Weak>
class weak_registry {
 public:
  using locked = typename decltype(std::declval<const Weak&>().lock())::value_type;

  /// Throws `std::invalid_argument`, which speaks of a `kind`, if the name is taken.
  void add(std::string_view kind, std::string_view name, const Weak& handle);
  bool remove(std::string_view name);
  [[nodiscard]] std::optional<locked> find(std::string_view name) const;
  /// In order of name.
  [[nodiscard]] std::vector<locked> all() const;

 private:
  // By pointer, so that an entry can be told from a later one of the same name.
  using entries = std::map<std::string, std::shared_ptr<const Weak>>;

  [[nodiscard]] entries snapshot() const;
  void forget_destroyed();

  mutable std::mutex mutex_;
  entries entries_;  // Guarded by mutex_.
};

}  // namespace millrace::detail
