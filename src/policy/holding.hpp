#pragma once

// Whether a task that has a key, a group or a tenant may run, is held back, or is refused.

#include "policy/snapshot.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace millrace::detail {

/// A task passes its limits in this order, so tasks that wait for each other's turns form no cycle.
inline constexpr std::size_t by_key = 0, by_group = 1, by_tenant = 2, limit_kinds = 3;
inline constexpr std::size_t no_limit = limit_kinds;

struct room_view {
  std::size_t capacity = 0;
  std::size_t queued = 0;  ///< Tasks that may run.
  std::size_t held = 0;
  std::size_t idle_workers = 0;

  /// A task that an idle worker is about to take does not wait.
  [[nodiscard]] constexpr std::size_t queued_without_worker() const noexcept {
    return excess(queued, idle_workers);
  }
  [[nodiscard]] constexpr std::size_t free_places() const noexcept {
    return excess(capacity, held + queued_without_worker());
  }
};

/// The tasks that share one key, group or tenant. The defaults are for a task that has none.
struct limit_view {
  bool has_free_turn = true;
  std::size_t queued = 0;
  std::size_t held = 0;
  std::size_t most_waiting = unbounded;
  bool leaves_room = false;      ///< It may not hold as many places as are still free.
  bool producers_ahead = false;  ///< They wait for this limit, and came first.
};

using limit_views = std::array<limit_view, limit_kinds>;

struct turn_decision {
  std::size_t held_at = no_limit;
  std::size_t refused_by = no_limit;
  bool new_worker_would_do = false;  ///< The task is only refused a place to wait in.
};

constexpr std::size_t waiting_under(const limit_view& limit, const room_view& room) noexcept {
  return limit.held + std::min(limit.queued, room.queued_without_worker());
}

constexpr bool is_at_its_bound(const limit_view& limit, const room_view& room) noexcept {
  return waiting_under(limit, room) >= limit.most_waiting;
}

constexpr bool has_its_share(const limit_view& limit, const room_view& room) noexcept {
  return limit.leaves_room && waiting_under(limit, room) >= std::max<std::size_t>(room.free_places(), 1);
}

/// Whether only a change among the key's own tasks and producers can end its refusal.
constexpr bool refuses_whatever_the_room(const limit_view& key, const room_view& room) noexcept {
  return key.producers_ahead || (!key.has_free_turn && is_at_its_bound(key, room));
}

/// A task that `replaces` one that was evicted for it comes before any producer. See replacement_fits().
constexpr turn_decision decide_turn(const limit_views& limits, const room_view& room,
                                    bool replaces) noexcept {
  std::size_t held_at = 0;
  while (held_at != no_limit && limits[held_at].has_free_turn) ++held_at;
  const bool may_run = held_at == no_limit;

  for (std::size_t kind = 0; kind < limit_kinds && !replaces; ++kind) {
    if (limits[kind].producers_ahead) return {held_at, kind};
  }
  if (may_run && room.queued < room.idle_workers) return {};
  for (std::size_t kind = 0; kind < limit_kinds; ++kind) {
    if (is_at_its_bound(limits[kind], room) || (!replaces && has_its_share(limits[kind], room))) {
      return {held_at, kind, may_run};
    }
  }
  // An idle worker is no place for a task that it may not run.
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
