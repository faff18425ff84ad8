#pragma once

// Whether a task that falls under limits may run, is held back, or is refused.

#include "core/policy/snapshot.hpp"

#include <algorithm>
#include <span>

namespace millrace::detail {

inline constexpr std::size_t no_limit = SIZE_MAX;

struct room_view {
  std::size_t capacity = 0;
  std::size_t queued = 0;  ///< Tasks that may run.
  std::size_t held = 0;
  std::size_t idle_workers = 0;

  /// The queued tasks that no idle worker is about to take. Only these count as waiting.
  [[nodiscard]] constexpr std::size_t queued_without_worker() const noexcept {
    return excess(queued, idle_workers);
  }
  [[nodiscard]] constexpr std::size_t free_places() const noexcept {
    return excess(capacity, held + queued_without_worker());
  }
};

/// One limit, as a task that falls under it sees it. The defaults limit nothing.
struct limit_view {
  bool has_free_permit = true;
  std::size_t queued = 0;
  std::size_t held = 0;
  std::size_t most_waiting = unbounded;
  bool leaves_room = false;      ///< Its waiting tasks may not outnumber the room that is still free.
  bool producers_ahead = false;  ///< Earlier producers are waiting for this limit.
  bool holds_back = true;        ///< If false, a task that gets no permit is refused, not held.
};

/// Each number is an index into the task's limits, or `no_limit`.
struct gate_decision {
  std::size_t held_at = no_limit;
  std::size_t refused_by = no_limit;
  bool new_worker_would_do = false;  ///< The task could run at once, and is refused only room to wait.
  std::size_t full = no_limit;  ///< It has no room for the task, though another may be the one to refuse.
};

constexpr std::size_t waiting_under(const limit_view& one, const room_view& room) noexcept {
  return one.held + std::min(one.queued, room.queued_without_worker());
}

constexpr bool is_at_its_bound(const limit_view& one, const room_view& room) noexcept {
  return waiting_under(one, room) >= one.most_waiting;
}

constexpr bool has_its_share(const limit_view& one, const room_view& room) noexcept {
  return one.leaves_room && waiting_under(one, room) >= std::max<std::size_t>(room.free_places(), 1);
}

constexpr bool refuses_outright(const limit_view& one) noexcept {
  return !one.has_free_permit && !one.holds_back;
}

/// Whether only a change among the limit's own tasks and producers can end its refusal.
constexpr bool refuses_whatever_the_room(const limit_view& one, const room_view& room) noexcept {
  return one.producers_ahead || refuses_outright(one) || (!one.has_free_permit && is_at_its_bound(one, room));
}

/// `limits` are in the order in which the task passes them. A task that `replaces` one that was evicted for
/// it comes before any producer: see replacement_fits().
constexpr gate_decision decide_at_gates(std::span<const limit_view> limits, const room_view& room,
                                        bool replaces) noexcept {
  const auto first = [limits](auto holds) {
    const auto found = std::ranges::find_if(limits, holds);
    return found != limits.end() ? static_cast<std::size_t>(found - limits.begin()) : no_limit;
  };
  const std::size_t held_at = first([](const limit_view& one) { return !one.has_free_permit; });
  const bool may_run = held_at == no_limit;

  const std::size_t closed = first(
      [=](const limit_view& one) { return refuses_outright(one) || (one.producers_ahead && !replaces); });
  if (closed != no_limit) return {held_at, closed};
  if (may_run && room.queued < room.idle_workers) return {};

  const std::size_t full = first([&](const limit_view& one) {
    return is_at_its_bound(one, room) || (!replaces && has_its_share(one, room));
  });
  // A producer delays the later ones under the limit that refuses it. If it would be held back, that must be
  // the limit which holds it, or it would delay the very tasks that it is waiting for.
  if (full != no_limit) return {held_at, may_run ? full : held_at, may_run, full};
  // An idle worker does not count as room for a task that is held back.
  return {held_at, !replaces && room.free_places() == 0 ? held_at : no_limit};
}

/// Whether an eviction has made room. `overdraft` is how far a lowered capacity was exceeded before it.
constexpr bool replacement_fits(const room_view& room, std::size_t overdraft, bool may_run) noexcept {
  if (may_run && room.queued < room.idle_workers) return true;
  return excess(room.held + room.queued_without_worker() + 1, room.capacity) <= overdraft;
}

/// What is left of the capacity for the queue of tasks that may run.
constexpr std::size_t queue_limit(std::size_t capacity, std::size_t held) noexcept {
  return capacity == unbounded ? unbounded : excess(capacity, held);
}

}  // namespace millrace::detail
