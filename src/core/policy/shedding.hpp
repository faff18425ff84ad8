#pragma once

// Which tasks to drop for having waited too long.
//
// Shedding starts as in CoDel, once every task has been late for an interval. It then keeps the queue short,
// so a timely task or an empty queue no longer shows that the overload is over. Instead it asks after each
// interval whether the tasks that it dropped would have fitted into the time that the workers were idle.

#include <millrace/options.hpp>

#include <algorithm>
#include <cstdint>

namespace millrace::detail {

/// A task as it leaves the queue.
struct dequeued_task {
  time_point queued{}, now{};
  bool last = false;  ///< It left the queue empty.
};

struct shedding_state {
  time_point late_since = never;  ///< Since then every task has been late, and the queue never empty.

  // The current interval of shedding.
  time_point began = never;  ///< `never` while nothing is shed.
  std::int64_t ran = 0, shed = 0;
  std::chrono::nanoseconds idle{};
  time_point emptied = never;  ///< When the previous task left, if it left the queue empty.
  bool shed_previous = false;
};

struct shedding_decision {
  bool shed = false;
  shedding_state next{};
};

/// How long the workers had nothing to do before `task` came.
constexpr std::chrono::nanoseconds idle_before(const shedding_options& options, const shedding_state& state,
                                               const dequeued_task& task) noexcept {
  // An empty queue does not prove idleness: the last task may still be running, and an arrival then waits.
  const bool found_a_worker = state.shed_previous || task.now - task.queued <= options.target / 4;
  return found_a_worker && task.queued > state.emptied ? task.queued - state.emptied
                                                       : std::chrono::nanoseconds::zero();
}

/// Whether the dropped tasks would have needed more than the idle time, at the pace of those that ran.
constexpr bool still_overloaded(const shedding_state& state, time_point now) noexcept {
  const auto idle = static_cast<double>(state.idle.count());
  const auto busy = static_cast<double>((now - state.began).count()) - idle;
  return static_cast<double>(state.shed) * busy > static_cast<double>(state.ran) * idle;
}

constexpr shedding_decision decide_shedding(const shedding_options& options, shedding_state state,
                                            const dequeued_task& task) noexcept {
  if (state.began != never) {
    const std::chrono::nanoseconds idle = idle_before(options, state, task);
    state.idle += idle;
    if (task.now - state.began >= options.interval) {
      const bool goes_on = idle < options.interval && still_overloaded(state, task.now);
      state = {.late_since = state.late_since, .began = goes_on ? task.now : never};
    }
  }

  const bool late = task.now - task.queued > options.target;
  const time_point since = std::min(state.late_since, task.now);
  state.late_since = late && !task.last ? since : never;
  if (state.began == never) {
    if (!late || task.now - since < options.interval) return {false, state};
    state = {.late_since = state.late_since, .began = task.now};
  }

  ++(late ? state.shed : state.ran);
  state.emptied = task.last ? task.now : never;
  state.shed_previous = late;
  return {late, state};
}

}  // namespace millrace::detail
