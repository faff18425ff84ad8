#pragma once

#include <millrace/detail/task_record.hpp>
#include <millrace/observer.hpp>

#include <source_location>

namespace millrace::detail {

/// Whether the options have a name, a key or a tenant.
inline bool has_labels(const task_options& options) noexcept {
  return !options.name.empty() || !options.key.empty() || !options.tenant.empty();
}

/// Says which task or handler is meant, in little room.
struct task_identity {
  [[nodiscard]] task_info info() const noexcept {
    if (labels == nullptr) return {{}, origin, is_handler, ids.own, ids.parent};
    return {labels->name, origin, is_handler, ids.own, ids.parent, labels->key, labels->tenant};
  }

  std::source_location origin{};
  bool is_handler = false;
  task_ids ids{};
  const task_options* labels = nullptr;  ///< Not owned. Null unless has_labels().
};

}  // namespace millrace::detail
