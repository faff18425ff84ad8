#pragma once

// The nodes that `held_tasks` links. Unless a field says otherwise, only that class touches it, under the
// pool's lock.

#include "policy/holding.hpp"
#include "tasks/linked_list.hpp"

#include <millrace/detail/recycler.hpp>
#include <millrace/detail/task_record.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace millrace::detail {

struct task_turn;
struct tenant_account;

/// How many of a set of tasks may run at once: those of one key, one group or one tenant.
struct run_limit {
  std::size_t most_running = unbounded;
  std::size_t users = 0;  ///< The turns that point here.

  std::size_t running = 0;        ///< The turns that have passed, and not ended.
  linked_list<task_turn> passed;  ///< The same, unless `most_running` is unbounded.
  linked_list<task_turn> line;    ///< Those that are held back here, oldest first.

  std::size_t needed_in_line = 0;  ///< Those in `line` that a blocked wait has been seen to need.

  std::size_t held = 0;  ///< Here or at another limit.
  /// Those that may run and have not started. A task that starts takes itself off, without the lock.
  atomic<std::size_t> queued{0};

  linked_list<task_turn> producers;  ///< Of a key: all that wait for room, oldest first.
  linked_list<task_turn> set_aside;  ///< The waiting producers that this limit refuses, oldest first.
  list_link<run_limit> among_refusing;
};

enum class turn_stage : std::uint8_t {
  outside,
  producer,  ///< Waits for room.
  held,
  released  ///< In the queue, on its way there, or running.
};

/// One task's way through its limits.
struct task_turn : recycled {
  // What the submitter asks for. Each is null if it does not apply, and is read only during admission.
  const std::string* key = nullptr;
  run_limit* group = nullptr;
  const std::string* tenant = nullptr;

  /// Null until the submitter, which got the place first, has made the task. It may store this without the
  /// lock, and its release pairs with the acquire of a review that looks for a limit's holders.
  atomic<task_record*> record{nullptr};

  std::array<run_limit*, limit_kinds> limits{};
  std::array<list_link<task_turn>, limit_kinds> in_limit;  ///< In `passed`, `line` or `set_aside`.
  list_link<task_turn> in_order;  ///< Among all held turns, or its key's `producers`.
  task_turn* next_released = nullptr;
  /// A task that waits lends its tenant's turn to one that it needs. Only the first of such a chain is
  /// `passed`.
  task_turn* lender = nullptr;
  task_turn* borrower = nullptr;
  /// A producer's ticket. Once held, the number of tasks that the queue had been given before.
  std::uint64_t arrival = 0;
  turn_stage stage = turn_stage::outside;
  std::uint8_t limits_passed = 0;

  bool is_needed = false;  ///< It counts in the `needed_in_line` of the limit at which it is held.
  bool is_coroutine = false;

  // These belong to whoever takes the task from the queue.
  bool counts_as_queued = false;
  task_owner* refused_by = nullptr;  ///< While its submitter runs it.
  time_point started = never;        ///< If its tenant pays for the time.

  // Guarded by the lock of the `fair_queue`.
  tenant_account* account = nullptr;
  list_link<task_turn> in_account;
  std::uint64_t queue_order = 0;
  double charged = 0;
};

/// Turns that are on their way to the queue, oldest first. It belongs to the thread that released them.
class turn_chain {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  void push(task_turn& turn) noexcept {
    turn.next_released = nullptr;
    (empty() ? first_ : last_->next_released) = &turn;
    last_ = &turn;
  }
  void append(turn_chain others) noexcept {
    while (task_turn* turn = others.pop()) push(*turn);
  }
  /// Null if it is empty.
  task_turn* pop() noexcept { return empty() ? nullptr : std::exchange(first_, first_->next_released); }

 private:
  task_turn* first_ = nullptr;
  task_turn* last_ = nullptr;
};

}  // namespace millrace::detail
