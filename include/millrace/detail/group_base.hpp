#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/group_options.hpp>

#include <chrono>
#include <exception>
#include <memory>
#include <source_location>

namespace millrace::detail {

class group_state;

/// Stands where the `submission` templates expect a pool, and selects the overloads below.
struct group_core {
  operator pool_core&() const noexcept { return *pool; }

  std::shared_ptr<pool_core> pool;
  std::shared_ptr<group_state> state;
};

void submit_task(const group_core& group, task&& work, submit_mode mode, time_point cancel_at = never);
error_code try_submit_task(const group_core& group, task& work);
error_code try_submit_task(const group_core& group, task_maker maker);
void submit_when_room(const group_core& group, task work,
                      const std::shared_ptr<completion_callback>& admitted);

/// Told once that a group has no member. Must not run a handler inline.
class join_callback {
 public:
  virtual ~join_callback() = default;
  virtual void deliver(std::exception_ptr outcome) = 0;
  /// If not, it is given null, and the outcome is left for a join.
  [[nodiscard]] virtual bool takes_outcome() const noexcept { return true; }
};

void join_and_notify(const group_core& group, std::shared_ptr<join_callback> joined, await_role role);
void cancel_members(const std::weak_ptr<group_state>& group) noexcept;
/// Cancels a group whose scope `error` is leaving. Returns what that scope should throw: `error` or, if that
/// only follows from the group's own failure, the failure. Any other failure goes to `on_uncaught`.
std::exception_ptr cancel_for_exception(const group_core& group, std::exception_ptr error) noexcept;

/// For a coroutine task that has its own executor. `context` is that executor's, unless it is a pool.
void spawn_task(const group_core& group, task&& work, const void* context);
/// The group lives in a coroutine on `context`. If that is destroyed unfinished, so is the context, and the
/// group's destructor must not wait for the members that only the context could destroy.
void note_owning_context(const group_core& group, const void* context) noexcept;

/// Whether the innermost task on this thread is a member.
bool is_member_running_here(const group_core& group) noexcept;
/// `group` must outlast the call, even if `drained` destroys the `task_group`.
void drain_and_notify(const group_core& group, std::chrono::nanoseconds grace,
                      std::shared_ptr<completion_callback> drained);
/// Ends the grace now.
void cancel_drain(const std::weak_ptr<group_state>& group) noexcept;

/// A group's life cycle, without Asio. All is thread-safe but the destructor.
class group_base {
 public:
  group_base(pool_core& pool, group_options options, std::source_location origin = {});
  group_base(const group_base&) = delete;
  group_base& operator=(const group_base&) = delete;

  /// Cancels what is left, and waits for it as `join()` does, but not for a member that this thread is
  /// inside. A member's exception that no join has thrown goes to `on_uncaught`.
  ~group_base();

  /// Waits until every member has ended and its function is destroyed. Then throws what cancelled the group,
  /// if anything did: a member's exception, the reason that a member was dropped, `timed_out` or
  /// `operation_aborted`. A worker of the pool runs waiting members meanwhile. Inside a member, or if the
  /// wait could never end, throws a `system_error` with `errc::would_deadlock`.
  void join();

  /// Cancels every member, and any that is added later.
  void cancel() noexcept;

 protected:
  [[nodiscard]] const group_core& core() const noexcept { return core_; }

 private:
  struct ties;

  group_core core_;
  std::unique_ptr<ties> ties_;
};

}  // namespace millrace::detail
