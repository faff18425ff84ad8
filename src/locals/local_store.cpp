#include <millrace/detail/local_values.hpp>

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

template <class Values>
const void* value_among(const Values& values, const void* variable) noexcept {
  const auto found = std::ranges::find(values, variable, &local_value::variable);
  return found != values.end() ? found->value.get() : nullptr;
}

}  // namespace

local_store::local_store(local_values inherited) noexcept : inherited_(std::move(inherited)) {}

const void* local_store::find(const void* variable) noexcept {
  const std::lock_guard lock(guard_);
  if (const void* value = value_among(added_, variable)) return value;
  return inherited_ ? value_among(*inherited_, variable) : nullptr;
}

local_values local_store::values() {
  const std::lock_guard lock(guard_);
  if (added_.empty()) return inherited_;
  if (merged_) return merged_;
  // Shadowed values are left out, or a chain of tasks that each set one would keep them all alive.
  auto visible = std::make_shared<std::vector<local_value>>();
  const auto take_new = [&visible](const auto& values) {
    for (const local_value& next : values) {
      if (value_among(*visible, next.variable) == nullptr) visible->push_back(next);
    }
  };
  take_new(added_);
  if (inherited_) take_new(*inherited_);
  merged_ = std::move(visible);
  return merged_;
}

local_store::position local_store::add(local_value value) {
  std::list<local_value> arrival;
  arrival.push_back(std::move(value));
  local_values outdated;
  const std::lock_guard lock(guard_);
  outdated.swap(merged_);
  added_.splice(added_.begin(), arrival);
  return added_.begin();
}

void local_store::remove(position added) noexcept {
  // The value is destroyed outside the lock.
  std::list<local_value> removed;
  local_values outdated;
  const std::lock_guard lock(guard_);
  outdated.swap(merged_);
  removed.splice(removed.end(), added_, added);
}

const void* locals_frame::find(const void* variable) const noexcept {
  if (locals_.store) return locals_.store->find(variable);
  return locals_.inherited ? value_among(*locals_.inherited, variable) : nullptr;
}

local_values locals_frame::values() const {
  return locals_.store ? locals_.store->values() : locals_.inherited;
}

const std::shared_ptr<local_store>& locals_frame::store() {
  if (!locals_.store) locals_.store = std::make_shared<local_store>(locals_.inherited);
  return locals_.store;
}

}  // namespace millrace::detail
