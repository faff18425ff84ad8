#pragma once

#include "core/gates/permit_set.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>

namespace millrace::detail {

enum class recall_verdict : std::uint8_t { recall, waits_for_room, waits_for_its_limit };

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
    while (!changed_.empty()) {
      limit& next = changed_.front();
      const recall_verdict verdict = judge(next.set_aside.front());
      if (verdict == recall_verdict::recall) return next.set_aside.front().task;
      changed_.pop_front();
      if (verdict == recall_verdict::waits_for_room) lacking_room_.push_back(next);
    }
    if (!has_room) return nullptr;
    const auto found = std::ranges::find(lacking_room_, recall_verdict::recall, [&judge](const limit& next) {
      return judge(next.set_aside.front());
    });
    return found != lacking_room_.end() ? found->set_aside.front().task : nullptr;
  }

  /// Whether the first producer of some limit that may yet be recalled is `wanted`.
  [[nodiscard]] bool any_first(std::predicate<const permit_set&> auto wanted) const noexcept {
    const auto first_is = [&wanted](const limit& next) { return wanted(*next.set_aside.front().task); };
    return std::ranges::any_of(changed_, first_is) || std::ranges::any_of(lacking_room_, first_is);
  }

 private:
  intrusive_list<limit, &limit::among_refusing> changed_, lacking_room_;
};

}  // namespace millrace::detail
