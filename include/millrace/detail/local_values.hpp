#pragma once

// The values of task-locals, without their types.
//
// The coroutines on one executor share a store, and must not see each other's values. The first is on the
// store's *trunk*. Each that it spawns, as `&&` does, is on a *branch*, which begins with copies of the
// scopes that its parent had then. A branch is known by its newest scope, and the trunk by null. An operation
// takes its branch along in the tracked executor through which it completes. A function that comes from
// outside in any other way has the *unknown* branch, until it runs.

#include <millrace/detail/spin_lock.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace millrace::detail {

struct local_value {
  const void* variable = nullptr;
  std::shared_ptr<const void> value;
};

/// What a task takes from its submitter: one value for each variable that was set. Null if none was.
using local_values = std::shared_ptr<const std::vector<local_value>>;

/// One call of `set()`, linked to the scopes that it is inside.
struct local_scope;
void intrusive_ptr_add_ref(local_scope* scope) noexcept;
void intrusive_ptr_release(local_scope* scope) noexcept;
using scope_ptr = boost::intrusive_ptr<local_scope>;
/// The branch on which a tracked executor runs its functions. Null for an untracked one.
using resumed_branch = const scope_ptr*;

scope_ptr unknown_branch() noexcept;
bool is_unknown(const scope_ptr& branch) noexcept;

/// The values of one task, coroutine or thread. Thread-safe, since a coroutine's scope may end on any thread.
class local_store : public boost::intrusive_ref_counter<local_store> {
 public:
  explicit local_store(local_values inherited) noexcept;

  [[nodiscard]] const void* find(const void* variable, const scope_ptr& branch) noexcept;
  [[nodiscard]] local_values values(const scope_ptr& branch);
  /// Returns the new scope. Unless `branch` is the trunk, it becomes that scope.
  scope_ptr add(local_value value, scope_ptr& branch);
  /// In any order. Returns the value, to be destroyed outside the lock.
  [[nodiscard]] std::shared_ptr<const void> remove(local_scope& added) noexcept;
  /// Ends the copies of that value's scope on one branch.
  void remove_copies(const std::shared_ptr<const void>& value, const scope_ptr& branch) noexcept;
  /// A new branch, which begins with the scopes of `branch`.
  [[nodiscard]] scope_ptr fork(const scope_ptr& branch);
  /// Where a function of the unknown branch sees no other coroutine's values, and shows its own to none.
  [[nodiscard]] scope_ptr branch_for_unknown();

 private:
  const local_values inherited_;
  spin_lock guard_;  // Guards all below, and the scopes.
  scope_ptr trunk_;
  bool has_forked_ = false;
  bool has_diverged_ = false;  // A scope has begun or ended since the first fork.
  local_values merged_;        // The values of the trunk, until a scope begins or ends.
};

using store_ptr = boost::intrusive_ptr<local_store>;

/// The values of one task, which gets a store only if it sets something.
struct task_locals {
  local_values inherited;
  store_ptr store;
};

/// Replaces this thread's values while it lives.
class locals_frame {
 public:
  /// For one run of a task.
  explicit locals_frame(local_values inherited) noexcept;
  /// For steps of a coroutine task.
  explicit locals_frame(task_locals& lasting) noexcept;
  /// For one function on `with_task_locals`.
  explicit locals_frame(store_ptr lasting) noexcept;
  locals_frame(const locals_frame&) = delete;
  locals_frame& operator=(const locals_frame&) = delete;
  ~locals_frame();

  [[nodiscard]] const void* find(const void* variable) const noexcept;
  [[nodiscard]] local_values values() const;
  const store_ptr& store();
  /// Ends a scope's copies on the branches of this frame and those around it. They belong to the coroutine
  /// that ends the scope, if a dispatch has resumed it, or to operands that have just finished.
  void remove_copies(local_store& from, const std::shared_ptr<const void>& value) const noexcept;
  /// A frame begins on the trunk.
  void switch_to(scope_ptr next);

  /// The address of the constructor's `lasting`, which stands for the executor. Null if it had none.
  const void* const family = nullptr;
  scope_ptr branch;
  std::optional<scope_ptr> posts_to;  ///< See begin_post().

 private:
  task_locals own_;
  task_locals& locals_ = own_;
  locals_frame* outer_;
};

/// Keeps one value set, for whatever was running on the thread that made it.
class value_scope {
 public:
  // `event_loop` is the innermost of Asio's that this thread is inside, or null. Both throw
  // `std::logic_error` if other coroutines would see the value.
  value_scope(local_value value, const void* event_loop);
  value_scope(value_scope& moved, const void* event_loop);
  value_scope(const value_scope&) = delete;
  value_scope& operator=(const value_scope&) = delete;
  ~value_scope();

 private:
  store_ptr store_;
  scope_ptr added_;
};

// Of whatever runs on this thread.
const void* find_local(const void* variable) noexcept;
local_values current_locals();
/// It is about to post a handler to a tracked executor of `family`, as a channel does to wake its reader.
/// Asio then makes a tracked copy of the handler's own executor, which must have that branch and not the
/// poster's.
void begin_post(const void* family, const scope_ptr& branch) noexcept;
/// For a tracked copy that it makes of an executor of `family`.
scope_ptr branch_for_copy(const void* family, resumed_branch original) noexcept;
/// For a function that it gives to such an executor. Asio starts a coroutine by dispatching to an untracked
/// one, so that makes a new branch.
scope_ptr branch_for_function(const void* family, resumed_branch resumed, bool is_dispatch);
/// Names the event loop inside which a pool's thread spends its whole life.
void set_host_event_loop(const void* event_loop) noexcept;

}  // namespace millrace::detail
