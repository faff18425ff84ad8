#pragma once

#include "scheduler/waiter_queue.hpp"
#include "sync/parker.hpp"
#include "tasks/linked_list.hpp"
#include "tasks/task_turn.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace millrace::detail {

/// A worker that sleeps until a turn ends or is released, or a waiting producer leaves.
struct helper {
  parker* wakeup;

  // Guarded by the pool's lock.
  list_link<helper> link{};
  /// The limit at which it needs a turn, and how many of that limit's turns it has. Null once it is woken.
  const run_limit* blocked_at = nullptr;
  std::size_t turns_there = 0;
};

enum class help_action : std::uint8_t {
  none,        ///< The task has started, ended or left the pool.
  run_queued,  ///< `queued`, which is the task or one that it waits for.
  run_held,    ///< `taken`, which now has its turn.
  run_waiter,  ///< `taken`, whose producer has yet to be told.
  retry,       ///< A task is on its way from one place to another.
  sleep,
  deadlock  ///< It waits for the turn of a task that this thread is inside, and that no other can give.
};

/// What a worker can do for a task that it waits for.
struct help_plan {
  help_action action = help_action::none;
  record_ptr<> queued{};
  std::optional<waiter> taken{};
  // For `sleep`.
  std::vector<record_ptr<>> coroutines{};  ///< Those that have the turns that it waits for.
  bool lacks_permit = false;               ///< It waits for any coroutine to end.
};

}  // namespace millrace::detail
