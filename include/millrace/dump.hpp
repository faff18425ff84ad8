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

/// A task or handler that runs or waits.
struct work_snapshot {
  std::string name{};
  std::source_location origin{};  ///< Its `line()` is 0 where the submitting line is unknown.
  bool is_handler = false;

  /// How long it has run or waited. Known if the pool has `timing`, a `watchdog` or `shedding`.
  std::optional<std::chrono::nanoseconds> elapsed{};
  std::uint64_t id = 0, parent_id = 0;  ///< As in `task_info`.
  std::string key{}, tenant{};
};

/// What a thread or a task waits for.
enum class wait_reason {
  task,     ///< The end of a task.
  permit,   ///< Its turn under a key, a group's `max_running` or a tenant's, which a task has now.
  limiter,  ///< A permit of a `limiter`.
  worker,   ///< It could run now.
  room,     ///< A place in the queue.
  time,     ///< Its due time, or the end of a sleep.
  pool,     ///< A pool, to run a handler, to become idle or to terminate.
  outside   ///< It is suspended on something that no pool can see, such as a socket, a timer or a channel.
};

struct wait_link {
  wait_reason reason = wait_reason::task;
  std::string limit{};                  ///< For `permit` and `limiter`, in words, such as `key "alice"`.
  std::optional<work_snapshot> task{};  ///< For `task` the one that is awaited, and for `permit` the holder.
  std::string pool{};                   ///< Where that task is.
};

/// What something waits for, then what that waits for, and so on. Of several things it follows one.
using wait_chain = std::vector<wait_link>;

/// Tasks that wait for each other. The last of `waits_for` leads back to `first`, unless there are over 32.
struct deadlock_snapshot {
  work_snapshot first{};
  wait_chain waits_for{};
};

/// The suspended coroutine tasks that have one name and origin.
struct coroutine_group {
  std::size_t count = 0;
  work_snapshot oldest{};        ///< Its `elapsed` is how long it has been suspended.
  wait_chain waits_for{};        ///< Of `oldest`.
  bool has_other_names = false;  ///< Past 31 names, one group has all the rest from that origin.
};

/// A key behind which tasks are held back.
struct key_snapshot {
  std::string key{};
  std::size_t held_back = 0;              ///< Includes the tasks of producers that wait for room.
  std::optional<work_snapshot> holder{};  ///< Its `elapsed` is how long it has run, or been suspended.
  wait_chain waits_for{};                 ///< Of `holder`.
};

struct stack_frame {
  std::string function{}, file{};  ///< Empty where the program lacks symbols or debug information.
  std::size_t line = 0;
};

/// Returns the stack of the thread that the system knows by that number, innermost frame first, or nothing
/// if it cannot. Several threads may call it at once. The component `stacktrace` has one.
using stack_reader = std::function<std::vector<stack_frame>(int thread)>;

enum class worker_state { running, searching, parked };

struct worker_snapshot {
  std::string name{};
  worker_state state = worker_state::parked;
  std::optional<work_snapshot> work{};
  wait_chain waits_for{};            ///< Empty unless it is blocked in a call of this library.
  std::vector<stack_frame> stack{};  ///< See `dump_options::stacks`.
};

struct periodic_snapshot {
  std::string name{};
  std::source_location origin{};
  std::chrono::nanoseconds period{};
  bool fixed_rate = false;
  std::uint64_t runs = 0;
  std::optional<std::chrono::nanoseconds> due_in{};  ///< Negative when late; empty during a run.
  bool by_trigger = false;                           ///< Then it has no period.
  std::optional<wall_time> next_time{};              ///< By trigger; empty during a run.
  std::uint64_t id = 0;
  std::uint64_t failures = 0, failures_in_a_row = 0;
  std::string last_error{};
  std::optional<wall_time> last_success{};  ///< When the latest run that did not throw ended.
  wall_time scheduled_at{};
  bool ended_by_error = false;  ///< It will not run again.
};

/// A task that waits for one wall time.
struct wall_task_snapshot {
  std::string name{};
  std::source_location origin{};
  wall_time next_time{};
};

/// Why `growth::adaptive` chose a size.
enum class sizing_reason {
  no_backlog,       ///< No work waits.
  workers_blocked,  ///< Work waits, and the processors have room.
  stalled,          ///< Work waits, and none finishes.
  processors_busy,
  no_gain,  ///< More workers finished no more work.
  max_threads
};

/// A decision of `growth::adaptive`, with the averages that it rests on.
struct sizing_decision {
  sizing_reason reason = sizing_reason::no_backlog;
  std::size_t workers = 0, target = 0;  ///< How many the pool had, and how many it was to have.
  double computing = 0;                 ///< Processors that they used.
  double blocked = 0;                   ///< Workers that were blocked.
  double finished_per_second = 0;
};

struct dump_options {
  bool stacks = false;  ///< Take the stack of each busy worker, if the pool has `pool_options::stacks`.
};

/// What a pool is doing now. Only `workers` and `tenants` have no fixed bound.
struct pool_dump {
  std::string name{};
  pool_stats stats{};
  std::vector<worker_snapshot> workers{};
  std::optional<work_snapshot> oldest_task{}, oldest_handler{};
  std::vector<periodic_snapshot> periodic_tasks{};  ///< See `pool_control::periodic_tasks()`.
  std::vector<tenant_stats> tenants{};
  std::vector<wall_task_snapshot> wall_tasks{};  ///< The earliest 100.
  std::optional<sizing_decision> sizing{};       ///< The latest, under `growth::adaptive`.
  std::size_t other_periodic_tasks = 0;          ///< Those that `periodic_tasks` leaves out.
  std::vector<coroutine_group> suspended{};      ///< The 10 largest groups and the 10 oldest.
  std::size_t other_suspended = 0;               ///< The coroutines in the other groups.
  std::vector<key_snapshot> busiest_keys{};      ///< Up to 10, the busiest first.
  std::vector<tenant_stats> busiest_tenants{};   ///< Up to 10 that have no weight, the busiest first.
  std::vector<deadlock_snapshot> deadlocks{};    ///< Up to 10.
};

enum class trouble { long_task, stalled_backlog, handler_backlog, deadlock, long_suspension };

/// Made once for each long run, long suspension or deadlock, and once each time that a backlog becomes a
/// problem.
struct watchdog_report {
  trouble kind = trouble::long_task;
  std::string pool{};
  std::string worker{};                 ///< For `long_task`.
  std::optional<work_snapshot> work{};  ///< What runs too long, or what has waited longest.
  std::size_t backlog = 0;           ///< Waiting tasks and handlers; for `handler_backlog`, handlers alone.
  wait_chain waits_for{};            ///< Of `work`. For `deadlock`, the cycle.
  std::size_t coroutines = 0;        ///< For `long_suspension`, those with the name and origin of `work`.
  std::vector<stack_frame> stack{};  ///< For `long_task`, if the pool has `pool_options::stacks`.
};

std::string_view to_string(worker_state state) noexcept;
std::string_view to_string(trouble kind) noexcept;
std::string_view to_string(wait_reason reason) noexcept;
std::string_view to_string(sizing_reason reason) noexcept;

/// Text for people. Names are quoted and escaped, so that none can add a line.
std::string to_string(const pool_dump& dump);
std::string to_string(const watchdog_report& report);

}  // namespace millrace
