// When a pool whose workers wait gets a thread beyond `max_threads`.
#pragma once

#include <millrace/duration.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace millrace::detail {

inline constexpr std::size_t most_spares = 256;

/// Asio does not show whether a suspended coroutine waits for a handler. After this long, presume so.
inline constexpr std::chrono::milliseconds coroutine_presumption{10};
/// After this long with no job finished, presume that the busy workers will not come free.
inline constexpr std::chrono::seconds stall_presumption{1};

/// A pool, as the waits of its own threads see it. The times are real.
struct spare_view {
  bool has_place = false;    ///< No worker is free, and a spare would only stand in for a blocked thread.
  bool all_blocked = false;  ///< Every worker is in a wait with no time limit, as is every spare with a job.
  bool stuck = false;        ///< None of those waits can end without another thread.
  bool has_idle_spare = false;

  bool needed_tasks = false;    ///< Tasks that the waits need could start or resume now.
  bool needs_handlers = false;  ///< The waits need a coroutine of this pool, or a handler.
  bool may_run_handlers = false;
  bool handlers_wait = false;
  bool names_handler = false;  ///< A wait is for one particular handler, under `blocking.always`.

  time_point now{};
  time_point last_blocked{};   ///< When the newest of the waits began.
  time_point last_progress{};  ///< When the oldest wait began, or a job last finished.
};

struct spare_decision {
  bool calls_spare = false;
  bool is_certain = false;
  bool runs_handlers = false;
  time_point look_again = never;
  time_point look_if_handler_waits = never;
};

constexpr spare_decision decide_spare(const spare_view& view) noexcept {
  time_point presumed_at = (view.has_place ? view.last_progress : view.now) + stall_presumption;
  if (view.has_place && view.all_blocked && view.needs_handlers) {
    presumed_at = std::min(presumed_at, view.last_blocked + coroutine_presumption);
  } else if (view.has_place && !view.all_blocked && view.has_idle_spare) {
    presumed_at = view.now;  // No worker has been free since the last presumed stall.
  }
  const bool presumed = view.now >= presumed_at;
  const bool wants_handlers = view.needs_handlers && view.may_run_handlers;

  const bool is_stuck = view.has_place && view.stuck;
  spare_decision decision{.is_certain = is_stuck && view.needed_tasks,
                          .runs_handlers = (wants_handlers && presumed) || (is_stuck && view.names_handler)};
  const bool for_tasks =
      view.needed_tasks && (decision.is_certain || presumed || (view.has_place && view.has_idle_spare));
  decision.calls_spare = for_tasks || (decision.runs_handlers && view.handlers_wait);
  // Review again, since the spare's first job may keep it from the others.
  if (decision.calls_spare) {
    decision.look_again = view.now + coroutine_presumption;
    return decision;
  }
  if (view.needed_tasks) decision.look_again = presumed_at;
  if (wants_handlers) decision.look_if_handler_waits = presumed_at;
  return decision;
}

}  // namespace millrace::detail
