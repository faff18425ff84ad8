#pragma once

#include <millrace/duration.hpp>
#include <millrace/stats.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// A task or handler that runs or waits.
struct work_snapshot {
  std::string name{};
  std::source_location origin{};  ///< Its `line()` is 0 where the submitting line is unknown.
  bool is_handler = false;

  /// How long it has run or waited. Known if the pool has `timing`, a `watchdog` or `shedding`.
  std::optional<std::chrono::nanoseconds> elapsed{};
};

enum class worker_state { running, searching, parked };

struct worker_snapshot {
  std::string name{};
  worker_state state = worker_state::parked;
  std::optional<work_snapshot> work{};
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

/// What a pool is doing now.
struct pool_dump {
  std::string name{};
  pool_stats stats{};
  std::vector<worker_snapshot> workers{};
  std::optional<work_snapshot> oldest_task{}, oldest_handler{};
  std::vector<periodic_snapshot> periodic_tasks{};
  std::vector<tenant_stats> tenants{};
  std::vector<wall_task_snapshot> wall_tasks{};  ///< The earliest 100.
  std::optional<sizing_decision> sizing{};       ///< The latest, under `growth::adaptive`.
};

enum class trouble { long_task, stalled_backlog, handler_backlog };

/// Made once for each long run, and once each time that a backlog becomes a problem.
struct watchdog_report {
  trouble kind = trouble::long_task;
  std::string pool{};
  std::string worker{};                 ///< For `long_task`.
  std::optional<work_snapshot> work{};  ///< What runs too long, or what has waited longest.
  std::size_t backlog = 0;  ///< Waiting tasks and handlers; for `handler_backlog`, handlers alone.
};

std::string_view to_string(worker_state state) noexcept;
std::string_view to_string(trouble kind) noexcept;
std::string_view to_string(sizing_reason reason) noexcept;

/// Text for people. Names are quoted and escaped, so that none can add a line.
std::string to_string(const pool_dump& dump);
std::string to_string(const watchdog_report& report);

}  // namespace millrace
