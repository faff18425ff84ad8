#pragma once

#include "wait/task_needs.hpp"

#include <millrace/detail/group_base.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace millrace::detail {

class group_state;

/// A task's membership of its group, from its submission until it has really ended.
class membership final : public task_hook_of<membership> {
 public:
  membership(task_record& member, std::shared_ptr<group_state> of) noexcept
      : group(std::move(of)), record_(member) {}

  /// The task becomes a member when it is next submitted.
  void renew() noexcept;
  /// Called when the task goes back to its submitter, and so stops being a member.
  void handed_back(task_record& record) noexcept override;
  [[nodiscard]] bool supervises() const noexcept override { return is_member_.load(acquire); }

  std::shared_ptr<group_state> group;  ///< Fixed for as long as the record has an owner.
  const void* context = nullptr;       ///< See spawn_task(). Set before the task is a member.

 private:
  friend group_state;

  [[nodiscard]] gate* own_gate(const task_owner& pool) const noexcept override;
  [[nodiscard]] bool outlasts_shutdown(const task_owner& pool) const noexcept override;
  [[nodiscard]] drop_reason reason_to_drop() const noexcept override;
  [[nodiscard]] time_point deadline() const noexcept override;
  void adopt(task_record& record) noexcept override;
  void moved(task_record& record) noexcept override;
  void failed(const std::exception_ptr& error) noexcept override;
  void lost(const std::exception_ptr& error) noexcept override;
  void abandoned(const std::exception_ptr& error) noexcept override;
  void left_pool(task_record& record, task_owner& pool) noexcept override;
  void ended(task_record& record) noexcept override;
  void lost_last_owner() noexcept override { group.reset(); }  // It may hold a member's exception.

  task_record& record_;
  list_hook among_members_, among_moved_;  // Guarded by the group's lock.
  atomic<bool> is_member_{false};
  std::atomic<bool> is_handed_back_{false};  // It orders nothing.
};

/// A thread that waits for a group.
struct joiner {
  parker& wakeup;
  bool runs_members = false;
  std::size_t own_members = 0;  ///< Members that this thread is inside, and cannot wait for.
  list_hook link{};
  atomic<bool> has_news{false};  ///< A member may have moved.
};

/// The members of a `task_group`, and its outcome. As a gate, it enforces the group's `max_running`.
/// Thread-safe. Its lock comes before a record's.
class group_state final : public task_set, public single_limit_gate {
 public:
  struct settings {
    const task_owner* pool = nullptr;
    std::weak_ptr<const pool_core> reports_to{};
    pool_clock clock{};
    std::string name{}, tenant{};
    time_point deadline = never;  ///< Its own.
    std::source_location origin{};
    /// Of the task that made it. That task's timer enforces this deadline, through this token.
    time_point makers_deadline = never;
    std::stop_token makers_stop{};
    std::weak_ptr<const group_state> makers_group{};  ///< Only if that has a deadline, which may yet lapse.
    time_point inherited_deadline = never;            ///< Members see it, and nothing enforces it.
  };

  group_state(settings fixed, std::size_t max_running) noexcept
      : single_limit_gate({.order = 2, .most_running = max_running}), fixed_(std::move(fixed)) {}

  const void* owning_context = nullptr;  ///< See note_owning_context(). Only for the group's owner.

  [[nodiscard]] const settings& fixed() const noexcept { return fixed_; }
  /// Null if any number of members may run.
  [[nodiscard]] gate* own_gate() noexcept { return rules.most_running != unbounded ? this : nullptr; }

  /// Cancels `member` if the group has been cancelled.
  void add(membership& member) noexcept;
  /// Does nothing if `member` has already left.
  void remove(membership& member) noexcept;

  /// Cancels every member, now and later. The first call decides what joining throws: `error`, or else the
  /// timeout if that has passed, or else `operation_aborted`.
  void cancel(const std::exception_ptr& error = nullptr) noexcept;
  /// The same for a member's exception, which goes to `on_uncaught` if joining will not throw it.
  void fail(const std::exception_ptr& error) noexcept;
  /// The first half of cancel(): records the outcome, but cancels no current member. Returns true if joining
  /// will throw `error`.
  bool note_failure(const std::exception_ptr& error, bool late) noexcept;
  /// A member has not ended yet, so the group has timed out if it is_late().
  void note_unfinished_member() noexcept;
  /// Cancels the group at its deadline, unless every member has ended.
  void time_out() noexcept;
  [[nodiscard]] bool is_cancelled() const noexcept { return cancelled_.load(); }
  /// Whether members may no longer start. Reads the clock, since the timer thread may be a moment behind.
  [[nodiscard]] bool is_over() const noexcept {
    return is_cancelled() || fixed_.clock.has_reached(fixed_.deadline);
  }
  /// The earlier of its own and, unless that task has ended in time, its maker's.
  [[nodiscard]] time_point deadline() const noexcept;
  /// Why a new member would not run, if it is_over().
  [[nodiscard]] error_code refusal() noexcept;

  /// What joining throws, or null.
  std::exception_ptr outcome() noexcept;
  /// The same, but only if that is a member's failure.
  std::exception_ptr failure() noexcept;
  /// A member's failure that no join has been told of.
  std::exception_ptr unheard_failure() noexcept;

  /// Acquire pairs with the release in remove(), and shows what the members wrote.
  [[nodiscard]] std::size_t size() const noexcept override { return size_.load(acquire); }
  void watch_members(std::vector<record_ptr>& all, std::size_t most) override;
  /// How many of the members that cancel() has reached were spawned on `owning_context`.
  [[nodiscard]] std::size_t members_on_owning_context() noexcept;
  /// How many members this thread is inside.
  [[nodiscard]] std::size_t members_running_here() const noexcept;
  /// The group's name and origin, for a message.
  [[nodiscard]] std::string identify() const;

  // While a joiner runs members, the group lists those that may have become runnable.
  /// See task_record::announce_move().
  void member_moved(membership& member) noexcept;
  /// Returns null if no member has moved.
  record_ptr take_moved_member(joiner& taker) noexcept;
  void add_joiner(joiner& waiting) noexcept;
  void remove_joiner(joiner& waiting) noexcept;

  /// Tells `joined` once there is no member, which may be now.
  void when_empty(std::shared_ptr<join_callback> joined);

  // Draining.
  /// From now on only members may add members, and the group is not empty while a submission is in progress.
  void begin_drain() noexcept { is_draining_.store(true); }
  /// Returns false if the group is draining. Otherwise end_submission() must follow.
  bool begin_submission() noexcept;
  void end_submission() noexcept;
  /// Cancels the group, unless it is empty. `why` is `timed_out` or `cancelled`.
  void end_grace(drop_reason why) noexcept;
  /// The first `why` that cancelled the group, or `none`.
  [[nodiscard]] drop_reason drain_outcome() noexcept;

 private:
  std::unique_ptr<permit> permit_for(const task_traits& /*task*/) override {
    return std::make_unique<permit>(*this);
  }
  [[nodiscard]] std::string describe(const task_options& /*options*/) const override {
    return "the max_running of " + identify();
  }

  [[nodiscard]] bool is_late() const noexcept { return fixed_.clock.has_reached(deadline()); }
  [[nodiscard]] bool is_empty() const noexcept;
  void tell(join_callback& joined) noexcept;
  void note_moved(membership& member) noexcept;

  const settings fixed_;
  atomic<bool> cancelled_{false};
  /// A submitter counts itself and then reads the flag, and a drain sets the flag and then reads the count.
  /// So no member is added behind a drain that has completed.
  atomic<bool> is_draining_{false};
  atomic<std::size_t> submissions_{0};

  spin_lock guard_;  // Guards all below, and writes to cancelled_.
  atomic<std::size_t> size_{0};
  intrusive_list<membership, &membership::among_members_> members_, cancelled_members_;
  intrusive_list<membership, &membership::among_moved_> moved_members_;
  /// A joiner increments this before it locks a member's record, so whoever then moves that member sees it.
  atomic<std::size_t> joiners_running_members_{0};
  bool is_watched_ = false;
  intrusive_list<joiner, &joiner::link> joiners_;
  std::vector<std::shared_ptr<join_callback>> callbacks_;
  std::exception_ptr failure_;
  bool failure_heard_ = false;
  bool timed_out_ = false;
  drop_reason drain_outcome_ = drop_reason::none;
};

/// The group that `record`, which may be null, is a member of now, or null.
inline group_state* group_of(const task_record* record) noexcept {
  const membership* member = record != nullptr ? hook_of<membership>(*record) : nullptr;
  return member != nullptr && member->supervises() ? member->group.get() : nullptr;
}

}  // namespace millrace::detail
