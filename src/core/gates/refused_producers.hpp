#pragma once

#include "core/gates/permit_set.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>

namespace millrace::detail {

/// What the first producer that a limit has set aside is waiting for.
struct recall_verdict {
  enum : std::uint8_t { nothing, room, its_limit } waits_for;
  limit* full = nullptr;  ///< If it is another limit that has no room.
};

/// The gates' part of the producers that wait for room. One that a limit refuses is *set aside* there, so
/// that it delays nobody else, and is *recalled* once that limit would let it in. Guarded by the lock of
/// `held_tasks`.
class refused_producers {
 public:
  /// For a task that is bound.
  static void add(permit_set& task, std::uint64_t ticket) noexcept;
  void remove(permit_set& task) noexcept;

  void set_aside(permit& refused) noexcept;
  /// Does nothing unless it is set aside.
  void recall(permit_set& task) noexcept;
  /// One of its tasks or producers has moved on.
  void note_change(limit& changed) noexcept;

  /// The first producer of some limit, if `judge` recalls it. Looks at the limits that have changed, and only
  /// with `has_room` at those that lacked it, so that the rest cost nothing.
  permit_set* next_to_recall(bool has_room, std::invocable<const permit&> auto judge) noexcept {
    if (permit_set* found = first_among(changed_, nullptr, judge)) return found;
    if (!has_room) return nullptr;
    const auto is_recalled = [&judge](const limit& next) {
      return judge(next.set_aside.front()).waits_for == recall_verdict::nothing;
    };
    const auto alone = std::ranges::find_if(lacking_room_, is_recalled);
    permit_set* oldest = alone != lacking_room_.end() ? alone->set_aside.front().task : nullptr;
    for (auto next = full_.begin(); next != full_.end();) {
      limit& full = *next++;
      if (permit_set* found = first_among(full.lacking_room, &full, judge))
        return oldest != nullptr && oldest->arrival < found->arrival ? oldest : found;
    }
    return oldest;
  }

  /// Whether the first producer of some limit is `wanted`, among those that might run at once.
  [[nodiscard]] bool any_first(std::predicate<const permit_set&> auto wanted) const noexcept {
    const auto first_is = [&wanted](const limit& next) { return wanted(*next.set_aside.front().task); };
    return std::ranges::any_of(changed_, first_is) || std::ranges::any_of(lacking_room_, first_is);
  }

 private:
  using limit_list = intrusive_list<limit, &limit::among_refusing>;

  /// Files anew those that it passes. One that still lacks room in `full` speaks for all behind it.
  permit_set* first_among(limit_list& refusing, const limit* full, auto judge) noexcept {
    while (!refusing.empty()) {
      limit& next = refusing.front();
      const recall_verdict verdict = judge(next.set_aside.front());
      if (verdict.waits_for == recall_verdict::nothing) return next.set_aside.front().task;
      if (full != nullptr && verdict.full == full) break;
      file(next, verdict);
    }
    return nullptr;
  }
  void file(limit& refusing, recall_verdict verdict) noexcept;
  static void unfile(limit& refusing) noexcept;

  limit_list changed_, lacking_room_;
  intrusive_list<limit, &limit::among_full> full_;  // Those whose own `lacking_room` is not empty.
};

}  // namespace millrace::detail
