#pragma once

#include "sync/parker.hpp"
#include "tasks/linked_list.hpp"
#include "tasks/task_turn.hpp"
#include "time/pool_clock.hpp"

#include <millrace/detail/group_base.hpp>
#include <millrace/detail/spin_lock.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

namespace millrace::detail {

class task_frame;

/// A thread that waits for a group.
struct joiner {
  parker& wakeup;
  bool runs_members = false;
  std::size_t own_members = 0;  ///< Those that this thread is inside, and cannot wait for.
  list_link<joiner> link{};
  atomic<bool> has_news{false};  ///< A member may have moved.
};

/// The members of a `task_group`, and how it has fared. Thread-safe. Its lock comes before a record's.
class group_state : public recycled {
 public:
  struct settings {
    const task_owner* pool = nullptr;
    pool_clock clock{};
    std::string name{}, tenant{};
    time_point deadline = never;
    std::source_location origin{};
  };

  group_state(settings fixed, std::size_t max_running) noexcept : fixed_(std::move(fixed)) {
    limit_.most_running = max_running;
  }

  [[nodiscard]] const settings& fixed() const noexcept { return fixed_; }
  /// Null if any number of members may run. Guarded by the pool's lock.
  [[nodiscard]] run_limit* limit() noexcept { return limit_.most_running != unbounded ? &limit_ : nullptr; }

  /// Cancels `member` if the group has been cancelled.
  void add(task_record& member) noexcept;
  /// Does nothing if it has left.
  void remove(task_record& member) noexcept;

  /// Cancels every member, now and later. The first call decides what joining throws: `error`, or else the
  /// timeout if that has passed, or else `operation_aborted`.
  void cancel(std::exception_ptr error = nullptr) noexcept;
  /// The first half of cancel(), which leaves the members that there are. `late` is is_late().
  void note_failure(std::exception_ptr error, bool late) noexcept;
  /// Whether members may no longer start. The deadline thread may be a moment behind.
  [[nodiscard]] bool is_over() const noexcept { return cancelled_.load() || is_late(); }
  [[nodiscard]] bool is_late() const noexcept {
    return fixed_.deadline != never && fixed_.clock.now() >= fixed_.deadline;
  }

  /// What joining throws, or null.
  std::exception_ptr outcome() noexcept;
  /// A member's failure that no join has been told of.
  std::exception_ptr unheard_failure() noexcept;

  /// Acquire pairs with the release in remove(), and shows what the members wrote.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(acquire); }

  /// How many members this thread is inside.
  [[nodiscard]] std::size_t members_running_here() const noexcept;
  /// Its name and origin, for a message.
  [[nodiscard]] std::string describe() const;
  /// Adds them to `all`. The next new member requests a review of the blocked waits.
  void watch_members(std::vector<record_ptr<>>& all);

  // While a joiner runs members, the group keeps a list of those that it should look at.
  /// See task_record::announce_move().
  void member_moved(task_record& member) noexcept;
  /// Null if there is none.
  record_ptr<> take_moved_member(joiner& taker) noexcept;

  void add_joiner(joiner& waiting) noexcept;
  void remove_joiner(joiner& waiting) noexcept;
  /// Tells `joined` once there is no member, which may be now.
  void when_empty(std::shared_ptr<join_callback> joined);

 private:
  void tell(join_callback& joined) noexcept;
  void note_moved(task_record& member) noexcept;

  const settings fixed_;
  run_limit limit_;
  atomic<bool> cancelled_{false};

  spin_lock guard_;  // Guards all below, and writes to cancelled_.
  atomic<std::size_t> size_{0};
  linked_list<task_record> members_, cancelled_members_, moved_members_;
  /// A joiner raises it before it locks any member's record, so whoever moves that member later sees it.
  atomic<std::size_t> joiners_running_members_{0};
  bool is_watched_ = false;
  linked_list<joiner> joiners_;
  std::vector<std::shared_ptr<join_callback>> callbacks_;
  std::exception_ptr failure_;
  bool failure_heard_ = false;
  bool timed_out_ = false;
};

/// Null unless `record` is a member now.
group_state* group_of(const task_record& record) noexcept;
/// Whether `innermost`, which may be null, or a frame around it is that of a member of any group.
bool is_inside_member(const task_frame* innermost) noexcept;

/// Gives the exception of a task that has no future to its group, and returns it if there is none.
std::exception_ptr offer_to_group(const task_record& record, std::exception_ptr error) noexcept;
/// For a task that will not run, whose submitter is not told. Without a future, it fails its group.
void report_loss_to_group(const task_record& record, drop_reason reason,
                          const pool_description& pool) noexcept;
void leave_group(task_record& record) noexcept;

}  // namespace millrace::detail
