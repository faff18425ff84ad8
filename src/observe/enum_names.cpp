#include "base/wording.hpp"

#include <millrace/options.hpp>

#include <string_view>

namespace millrace {

using detail::name_of;

std::string_view to_string(run_state state) noexcept {
  return name_of(state, {"running", "shutdown", "stop", "tidying", "terminated"});
}

std::string_view to_string(growth grow) noexcept {
  return name_of(grow, {"queue_first", "eager", "adaptive"});
}

std::string_view to_string(sizing_reason reason) noexcept {
  return name_of(reason,
                 {"no_backlog", "workers_blocked", "stalled", "processors_busy", "no_gain", "max_threads"});
}

std::string_view to_string(rejection_kind kind) noexcept {
  return name_of(kind, {"abort", "caller_runs", "discard", "discard_oldest", "wait", "custom"});
}

std::string_view to_string(worker_state state) noexcept {
  return name_of(state, {"running", "searching", "parked"});
}

std::string_view to_string(trouble kind) noexcept {
  return name_of(kind, {"long_task", "stalled_backlog", "handler_backlog", "deadlock", "long_suspension"});
}

std::string_view to_string(wait_reason reason) noexcept {
  return name_of(reason, {"task", "permit", "limiter", "worker", "room", "time", "pool", "outside"});
}

}  // namespace millrace
