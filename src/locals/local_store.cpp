#include <millrace/detail/local_values.hpp>
#include <millrace/detail/recycler.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::detail {

enum class scope_kind : std::uint8_t {
  original,
  copy,
  unknown  ///< Stands for the unknown branch. It counts no references, since every thread would write to it.
};

struct local_scope : recycled {
  std::atomic<std::size_t> references{0};
  local_value set;  ///< Its value is null once the scope has ended.
  scope_ptr outer;
  scope_kind kind = scope_kind::original;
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
  if (scope->kind != scope_kind::unknown) scope->references.fetch_add(1, std::memory_order_relaxed);
}

/// A loop, since the chain may be too long for recursion.
void intrusive_ptr_release(local_scope* scope) noexcept {
  if (scope->kind == scope_kind::unknown) return;
  while (scope != nullptr && scope->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete std::exchange(scope, scope->outer.detach());
  }
}

scope_ptr unknown_branch() noexcept {
  static constinit local_scope unknown{{}, {}, {}, {}, scope_kind::unknown};
  return {&unknown, false};
}

bool is_unknown(const scope_ptr& branch) noexcept { return branch && branch->kind == scope_kind::unknown; }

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
  if (merged_ && !branch) return merged_;
  // Shadowed values are left out, or a chain of tasks that each set one would keep them all alive.
  auto visible = std::make_shared<std::vector<local_value>>();
  const auto take_if_new = [&visible](const local_value& next) {
    if (value_among(*visible, next.variable) == nullptr) visible->push_back(next);
    return false;
  };
  search(newest, take_if_new);
  if (inherited_) std::ranges::for_each(*inherited_, take_if_new);
  if (!branch) merged_ = visible;
  return visible;
}

scope_ptr local_store::add(local_value value, scope_ptr& branch) {
  scope_ptr added(new local_scope);
  added->set = std::move(value);
  const std::lock_guard lock(guard_);
  has_diverged_ = has_forked_;
  merged_.reset();  // The trunk's scopes still hold its values, so no destructor runs.
  added->outer = std::exchange(branch ? branch : trunk_, added);
  search(added.get(), [](const local_value& /*any*/) { return false; });
  return added;
}

std::shared_ptr<const void> local_store::remove(local_scope& added) noexcept {
  const std::lock_guard lock(guard_);
  has_diverged_ = has_forked_;
  merged_.reset();
  return std::move(added.set.value);
}

void local_store::remove_copies(const std::shared_ptr<const void>& value, const scope_ptr& branch) noexcept {
  const std::lock_guard lock(guard_);
  for (local_scope* scope = branch.get(); scope != nullptr; scope = scope->outer.get()) {
    if (scope->set.value == value) scope->set.value.reset();
  }
}

scope_ptr local_store::fork(const scope_ptr& branch) {
  scope_ptr made(new local_scope);  // Empty, since null would be the trunk.
  local_scope* last = made.get();
  const std::lock_guard lock(guard_);
  has_forked_ = true;
  for (const local_scope* scope = (branch ? branch : trunk_).get(); scope != nullptr;
       scope = scope->outer.get()) {
    // Shadowed copies are left out, or a chain of coroutines that each set a value would keep them all.
    const auto shadows = [scope](const local_value& set) { return set.variable == scope->set.variable; };
    if (!scope->set.value || (scope->kind == scope_kind::copy && search(made.get(), shadows) != nullptr))
      continue;
    last->outer = new local_scope;
    last = last->outer.get();
    last->set = scope->set;
    last->kind = scope_kind::copy;
  }
  return made;
}

scope_ptr local_store::branch_for_unknown() {
  std::unique_lock lock(guard_);
  if (!has_forked_) return nullptr;
  const bool all_see_the_same = !has_diverged_;
  lock.unlock();
  return all_see_the_same ? fork(nullptr) : scope_ptr(new local_scope);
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

void locals_frame::remove_copies(local_store& from, const std::shared_ptr<const void>& value) const noexcept {
  for (const locals_frame* frame = this; frame != nullptr; frame = frame->outer_) {
    if (frame->branch && frame->locals_.store == &from) from.remove_copies(value, frame->branch);
  }
}

void locals_frame::switch_to(scope_ptr next) {
  if (is_unknown(next)) next = locals_.store ? locals_.store->branch_for_unknown() : nullptr;
  branch = std::move(next);
  posts_to.reset();
}

}  // namespace millrace::detail
