#pragma once

// What a wait can learn of a task that it needs.

#include "core/pool/pool_core.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace millrace::detail {

class limiter_waiter;

/// Tasks that are awaited together: a group.
class task_set {
 public:
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  /// Appends up to `most` members to `all`. The next new member requests a review of the blocked waits.
  virtual void watch_members(std::vector<record_ptr>& all, std::size_t most) = 0;

 protected:
  ~task_set() = default;
};

/// A task or a group, for which a coroutine has started an operation.
struct awaited_work {
  record_ptr task{};
  std::shared_ptr<task_set> group{};
  bool only_admission = false;  ///< The operation ends when the task is admitted.
  await_role role = await_role::callback;
};

/// A coroutine that is between two steps.
struct suspension {
  time_point since = never;  ///< By its pool's clock, if that pool is `measured`.
  bool may_await_tasks = false;
};

/// What keeps a task from going on.
enum class obstacle : std::uint8_t {
  none,    ///< The task is running or on its way, or nothing that a wait could do would help it.
  thread,  ///< Any worker could start or resume it now.
  time,
  permit,
  unlisted_holders  ///< A permit of a gate that holds no tasks back, and so does not list its holders.
};

struct task_needs {
  obstacle lacks = obstacle::none;
  time_point real_due = never;   ///< For `time`, if it is known.
  const gate* source = nullptr;  ///< For `permit`.
  const void* limit = nullptr;   ///< Tells one limit from another.
  /// The tasks of which one must end first, with null for one that is still being submitted, and for any
  /// that are left out. Filled only for a limit that the caller does not know yet.
  std::vector<record_ptr> holders{};
  std::vector<record_ptr> lenders{};    ///< Those holders that could lend their permit.
  std::vector<awaited_work> awaited{};  ///< This and the rest are for a coroutine that has started.
  std::optional<suspension> suspended{};
  std::weak_ptr<const limiter_waiter> limiter_request{};  ///< Its latest, which expires once it is answered.
  strand_ptr strand{};  ///< Kept so that it is released outside the registry's lock.
};

/// The hook of a task that `is_resumable`, as a wait sees it. needs() and resume_here() need a claimed task.
class resumable_task : public task_hook_of<resumable_task> {
 public:
  /// The task will announce_move() when it next has a step ready. Lists up to `most` of `awaited`.
  virtual task_needs needs(std::size_t most) = 0;
  /// Empty unless it has started, has not ended and is in no step.
  [[nodiscard]] virtual std::optional<suspension> suspended() const noexcept = 0;
  /// Runs the steps that are ready, unless another thread is running one. Returns false if it ran none.
  virtual bool resume_here(pool_core& pool) noexcept = 0;
  /// Called after a worker has run the task's steps inside a wait, without taking them from the queue.
  virtual void after_steps_in_wait(pool_core& pool) noexcept = 0;

 protected:
  resumable_task() noexcept = default;
};

using known_limits = std::function<bool(const void* limit)>;

/// For a task that `pool` holds or runs. Runs no user code. A caller that only looks on gives a `most`, at
/// about which each list is cut.
task_needs needs_of(pool_core& pool, task_record& record, const known_limits& is_known, std::size_t most);

/// Does nothing unless `lender` is still among the `lenders` of `borrower`.
void lend_permit(pool_core& pool, task_record& borrower, const task_record& lender) noexcept;

/// Takes a task that is held back or waits for room, for this thread to run. Empty if it may not start.
std::optional<waiter> take_to_run_here(pool_core& pool, task_record& record) noexcept;

}  // namespace millrace::detail
