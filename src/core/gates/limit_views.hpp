#pragma once

// How the limits of a task look to the policy. The task is bound, and the caller has the lock of
// `held_tasks`.

#include "core/gates/permit_set.hpp"
#include "core/policy/holding.hpp"

namespace millrace::detail {

/// A task passes no more gates than this.
inline constexpr std::size_t most_gates = 8;

/// Whether a pending permit could be acquired now.
inline bool is_free(const permit& claim) noexcept {
  return claim.lender != nullptr ||
         (claim.at->acquired < claim.source.rules.most_running && claim.at->line.empty());
}

/// Whether an older producer must enter first.
inline bool follows_producer(const permit& claim) noexcept {
  const waiting_list& producers = claim.at->producers;
  return claim.source.rules.keeps_order && !producers.empty() && &producers.front() != &claim;
}

inline limit_view view_of(const permit& claim) noexcept {
  const limit& at = *claim.at;
  const gate_rules& rules = claim.source.rules;
  const bool is_newcomer = claim.task->stage() != permit_stage::producer;
  // A task that cannot be held back must find a permit that no waiting producer is about to take.
  const bool is_in_line = !is_newcomer && !claim.in_limit.is_linked();
  const bool is_promised =
      !rules.holds_back && !is_in_line &&
      (at.acquired + at.producers_in_line >= rules.most_running || (is_newcomer && !at.set_aside.empty()));
  const bool follows_refused =
      !at.set_aside.empty() && (is_newcomer || at.set_aside.front().task->arrival < claim.task->arrival);
  return {.has_free_permit = is_free(claim) && !is_promised,
          .queued = rules.bounds_waiting() ? at.queued.load() : 0,
          .held = at.held_count,
          .most_waiting = rules.most_waiting,
          .leaves_room = rules.leaves_room,
          .producers_ahead = rules.keeps_order ? follows_producer(claim) : follows_refused,
          .holds_back = rules.holds_back};
}

/// Null for `no_limit`.
inline permit* permit_at(const permit_set& task, std::size_t index) noexcept {
  return index == no_limit ? nullptr : task.find([&index](const permit& /*claim*/) { return index-- == 0; });
}

}  // namespace millrace::detail
