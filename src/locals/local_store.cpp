#include <millrace/detail/local_values.hpp>
#include <millrace/detail/recycler.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::detail {

struct local_scope : recycled {
  std::atomic<std::size_t> references{0};
  local_value set;  ///< Its value is null once the scope has ended.
  scope_ptr outer;
};

namespace {

const void* value_among(const std::vector<local_value>& values, const void* variable) noexcept {
  const auto found = std::ranges::find(values, variable, &local_value::variable);
  return found != values.end() ? found->value.get() : nullptr;
}

/// The value of the innermost scope that has not ended and is `wanted`, or null. Unlinks those that have
/// ended on its way, so that they do not pile up.
const void* search(local_scope* scope, std::predicate<const local_value&> auto wanted) {
  for (; scope != nullptr; scope = scope->outer.get()) {
    if (scope->set.value && wanted(scope->set)) return scope->set.value.get();
    while (scope->outer && !scope->outer->set.value) scope->outer = scope_ptr(scope->outer->outer);
  }
  return nullptr;
}

}  // namespace

void intrusive_ptr_add_ref(local_scope* scope) noexcept {
  scope->references.fetch_add(1, std::memory_order_relaxed);
}

/// A loop, since the chain may be too long for recursion.
void intrusive_ptr_release(local_scope* scope) noexcept {
  while (scope != nullptr && scope->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete std::exchange(scope, scope->outer.detach());
  }
}

local_store::local_store(local_values inherited) noexcept : inherited_(std::move(inherited)) {}

const void* local_store::find(const void* variable, const scope_ptr& branch) noexcept {
  const std::lock_guard lock(guard_);
  const auto is_wanted = [variable](const local_value& set) { return set.variable == variable; };
  if (const void* value = search((branch ? branch : trunk_).get(), is_wanted)) return value;
  return inherited_ ? value_among(*inherited_, variable) : nullptr;
}

local_values local_store::values(const scope_ptr& branch) {
  const std::lock_guard lock(guard_);
  local_scope* const newest = (branch ? branch : trunk_).get();
  if (search(newest, [](const local_value& /*any*/) { return true; }) == nullptr) return inherited_;
  if (merged_ && merged_from_ == newest) return merged_;
  // Shadowed values are left out, or a chain of tasks that each set one would keep them all alive.
  auto visible = std::make_shared<std::vector<local_value>>();
  const auto take_if_new = [&visible](const local_value& next) {
    if (value_among(*visible, next.variable) == nullptr) visible->push_back(next);
    return false;
  };
  search(newest, take_if_new);
  if (inherited_) std::ranges::for_each(*inherited_, take_if_new);
  merged_from_ = newest;
  return merged_ = std::move(visible);  // Its scopes still hold the values of the one before.
}

scope_ptr local_store::add(local_value value, scope_ptr& branch) {
  scope_ptr added(new local_scope);
  added->set = std::move(value);
  const std::lock_guard lock(guard_);
  merged_.reset();
  added->outer = std::exchange(branch ? branch : trunk_, added);
  search(added.get(), [](const local_value& /*any*/) { return false; });
  return added;
}

void local_store::remove(local_scope& added) noexcept {
  std::shared_ptr<const void> value;  // Destroyed outside the lock.
  const std::lock_guard lock(guard_);
  merged_.reset();
  value.swap(added.set.value);
}

scope_ptr local_store::newest_on_trunk() noexcept {
  const std::lock_guard lock(guard_);
  return trunk_;
}

const void* locals_frame::find(const void* variable) const noexcept {
  if (locals_.store) return locals_.store->find(variable, branch);
  return locals_.inherited ? value_among(*locals_.inherited, variable) : nullptr;
}

local_values locals_frame::values() const {
  return locals_.store ? locals_.store->values(branch) : locals_.inherited;
}

const store_ptr& locals_frame::store() {
  if (!locals_.store) locals_.store = new local_store(locals_.inherited);
  return locals_.store;
}

scope_ptr locals_frame::fork() const {
  const scope_ptr newest = branch || !locals_.store ? branch : locals_.store->newest_on_trunk();
  return newest ? newest : scope_ptr(new local_scope);  // Null would be the trunk.
}

}  // namespace millrace::detail
