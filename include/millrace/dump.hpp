#pragma once

#include <millrace/duration.hpp>
#include <millrace/stats.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// The most bytes that a snapshot keeps of a name, a key, a tenant or an error. A longer one ends in "...".
inline constexpr std::size_t shown_text_limit = 200;

/// A task or handler that runs or waits. Like every struct in this header, it is a plain value.
struct work_snapshot {
  std::string name{};             ///< From the task's options; often empty.
  std::source_location origin{};  ///< Its `line()` is 0 where the submitting line is unknown.
  bool is_handler = false;        ///< True for an Asio handler, and false for a task.

  /// How long it has run or waited. Known if the pool has `timing`, a `watchdog` or `shedding`.
  std::optional<std::chrono::nanoseconds> elapsed{};
  std::uint64_t id = 0, parent_id = 0;  ///< As in `task_info`.
  std::string key{}, tenant{};          ///< From `task_options`; empty if not set.
};

/// What a thread or a task waits for.
enum class wait_reason {
  task,     ///< The end of a task.
  permit,   ///< Its turn under a key or a `max_running`, which another task holds.
  limiter,  ///< A permit of a `limiter`.
  worker,   ///< A free worker; nothing else holds it back.
  room,     ///< A place in the queue.
  time,     ///< Its due time, or the end of a sleep.
  pool,     ///< A pool, to run a handler, to become idle or to terminate.
  outside   ///< It is suspended on something that no pool can see, such as a socket, a timer or a channel.
};

/// One step of a `wait_chain`.
struct wait_link {
  wait_reason reason = wait_reason::task;  ///< Decides which of the other fields are set.
  std::string limit{};                     ///< For `permit` and `limiter`, in words, such as `key "alice"`.
  std::optional<work_snapshot> task{};  ///< For `task` the one that is awaited, and for `permit` the holder.
  std::string pool{};                   ///< The name of the pool that has `task`.
};

/// What something waits for, then what that waits for, and so on. Where a task waits for several things, the
/// chain follows one of them.
using wait_chain = std::vector<wait_link>;

/// Tasks that wait for each other in a cycle.
struct deadlock_snapshot {
  work_snapshot first{};   ///< One task of the cycle. Its `elapsed` is the cycle's age.
  wait_chain waits_for{};  ///< Leads back to `first`, unless it was cut at 32 links.
};

/// The suspended coroutine tasks that have one name and origin.
struct coroutine_group {
  std::size_t count = 0;         ///< How many are suspended.
  work_snapshot oldest{};        ///< Its `elapsed` is how long it has been suspended.
  wait_chain waits_for{};        ///< What `oldest` waits for.
  bool has_other_names = false;  ///< Past 31 names, one group has all the rest from that origin.
};

/// A key behind which tasks are held back.
struct key_snapshot {
  std::string key{};                      ///< As given in `task_options`, cut to `shown_text_limit`.
  std::size_t held_back = 0;              ///< Tasks behind it, with those that wait for room.
  std::optional<work_snapshot> holder{};  ///< Has the key. `elapsed` is its time running or suspended.
  wait_chain waits_for{};                 ///< What `holder` waits for.
};

/// One call on a thread's stack.
struct stack_frame {
  std::string function{}, file{};  ///< Empty where the program lacks symbols or debug information.
  std::size_t line = 0;            ///< 0 if it is unknown.
};

/// Returns the stack of the thread with that system id, innermost frame first, or nothing if it cannot. The
/// watchdog and the callers of `dump()` call it, perhaps at once. `read_stacks()` makes one.
using stack_reader = std::function<std::vector<stack_frame>(int thread)>;

/// What a worker is doing.
enum class worker_state {
  running,    ///< It is inside a task or a handler.
  searching,  ///< It is looking for work.
  parked      ///< It is asleep until work arrives.
};

/// One worker at the time of a dump.
struct worker_snapshot {
  std::string name{};                         ///< The pool's name and the worker's number.
  worker_state state = worker_state::parked;  ///< Whether it is busy.
  std::optional<work_snapshot> work{};        ///< What it is running, if anything.
  wait_chain waits_for{};                     ///< Empty unless it is blocked in a call of this library.
  std::vector<stack_frame> stack{};           ///< Empty unless `dump_options::stacks` is set.
};

/// The schedule and the history of one periodic task.
struct periodic_snapshot {
  std::string name{};                                 ///< From `periodic_options`; may be empty.
  std::source_location origin{};                      ///< The line that scheduled it.
  std::chrono::nanoseconds period{};                  ///< The period or the delay; zero with a trigger.
  bool fixed_rate = false;                            ///< False with a fixed delay or a trigger.
  std::uint64_t runs = 0;                             ///< Runs that have ended, failed ones included.
  std::optional<std::chrono::nanoseconds> due_in{};   ///< Negative when late; empty during a run.
  bool by_trigger = false;                            ///< True if `schedule_by()` made it.
  std::optional<wall_time> next_time{};               ///< What the trigger gave; empty during a run.
  std::uint64_t id = 0;                               ///< As in `task_info`; the same for every run.
  std::uint64_t failures = 0, failures_in_a_row = 0;  ///< Runs that threw: all, and since the last success.
  std::string last_error{};                           ///< Describes the latest exception, if any.
  std::optional<wall_time> last_success{};            ///< When the latest run that did not throw ended.
  wall_time scheduled_at{};                           ///< When it was scheduled, not when it first ran.
  bool ended_by_error = false;                        ///< An error ended it, so it will not run again.
};

/// A task that waits for one wall time.
struct wall_task_snapshot {
  std::string name{};             ///< From `task_options`; may be empty.
  std::source_location origin{};  ///< The line that scheduled it.
  wall_time next_time{};          ///< When it is due.
};

/// Why `growth::adaptive` chose a size.
enum class sizing_reason {
  no_backlog,       ///< No work waits.
  workers_blocked,  ///< Work waits, and the processors have room.
  stalled,          ///< Work waits, and none finishes.
  processors_busy,  ///< The workers are computing, or waiting for a processor.
  no_gain,          ///< More workers finished no more work.
  max_threads       ///< More workers would help, but the pool is at its maximum.
};

/// A decision of `growth::adaptive`, with the averages that it rests on.
struct sizing_decision {
  sizing_reason reason = sizing_reason::no_backlog;  ///< Why `target` was chosen.
  std::size_t workers = 0, target = 0;               ///< How many the pool had, and how many it was to have.
  double computing = 0;                              ///< How many processors the workers used.
  double blocked = 0;                                ///< Workers that were blocked.
  double finished_per_second = 0;                    ///< The throughput of the whole pool.
};

/// The costly parts of a dump, which are left out by default.
struct dump_options {
  bool stacks = false;  ///< Take the stack of each busy worker, if the pool has `pool_options::stacks`.
};

/// What a pool is doing now. Only `workers` and `tenants` have no fixed bound.
struct pool_dump {
  std::string name{};                      ///< The pool's name.
  pool_stats stats{};                      ///< As from `pool_control::stats()`.
  std::vector<worker_snapshot> workers{};  ///< One for each worker, idle or busy.
  /// The task and the handler that have waited longest; empty if none waits.
  std::optional<work_snapshot> oldest_task{}, oldest_handler{};
  std::vector<periodic_snapshot> periodic_tasks{};  ///< See `pool_control::periodic_tasks()`.
  std::vector<tenant_stats> tenants{};              ///< See `pool_control::tenants()`.
  std::vector<wall_task_snapshot> wall_tasks{};     ///< The earliest 100.
  std::optional<sizing_decision> sizing{};          ///< The latest, under `growth::adaptive`.
  std::size_t other_periodic_tasks = 0;             ///< Those that `periodic_tasks` leaves out.
  std::vector<coroutine_group> suspended{};         ///< The 10 largest groups and the 10 oldest.
  std::size_t other_suspended = 0;                  ///< The coroutines in the other groups.
  std::vector<key_snapshot> busiest_keys{};         ///< Up to 10, the busiest first.
  std::vector<tenant_stats> busiest_tenants{};      ///< Up to 10 that have no weight, the busiest first.
  std::vector<deadlock_snapshot> deadlocks{};       ///< Up to 10.
};

/// What the watchdog found. Each has the threshold of the same name in `watchdog_options`.
enum class trouble {
  long_task,        ///< A task or handler has run too long.
  stalled_backlog,  ///< Work waits, and is not being started.
  handler_backlog,  ///< Too many handlers wait.
  deadlock,         ///< Tasks wait for each other in a cycle.
  long_suspension   ///< A coroutine task has been suspended too long.
};

/// Made once for each long run, long suspension or deadlock, and once each time that a backlog becomes a
/// problem.
struct watchdog_report {
  trouble kind = trouble::long_task;    ///< Decides which of the other fields are set.
  std::string pool{};                   ///< The pool's name.
  std::string worker{};                 ///< For `long_task`, the worker's name.
  std::optional<work_snapshot> work{};  ///< What runs too long, or what has waited longest.
  std::size_t backlog = 0;           ///< Waiting tasks and handlers; for `handler_backlog`, handlers alone.
  wait_chain waits_for{};            ///< What `work` waits for. For `deadlock`, the cycle.
  std::size_t coroutines = 0;        ///< For `long_suspension`, those with the name and origin of `work`.
  std::vector<stack_frame> stack{};  ///< For `long_task`, if the pool has `pool_options::stacks`.
};

/// The enumerator's name, in static storage. Thread-safe.
std::string_view to_string(worker_state state) noexcept;
std::string_view to_string(trouble kind) noexcept;
std::string_view to_string(wait_reason reason) noexcept;
std::string_view to_string(sizing_reason reason) noexcept;

/// Text for people. Names are quoted and escaped, so that none can add a line. Thread-safe.
std::string to_string(const pool_dump& dump);
std::string to_string(const watchdog_report& report);

}  // namespace millrace
