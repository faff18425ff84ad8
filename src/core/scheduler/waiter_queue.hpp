#pragma once

#include "core/task/record_extras.hpp"
#include "core/timers/timer.hpp"

#include <millrace/detail/core_api.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>

namespace millrace::detail {

/// A task whose producer waits for room. If the task has a record, its `position` holds the ticket.
struct waiter {
  task work;
  std::shared_ptr<completion_callback> admitted;  ///< Null if the record alone tells the outcome.
  alarm_ptr timeout{};                            ///< For `rejection::wait(timeout)`.
  bool outlasts_shutdown = false;

  [[nodiscard]] permit_set* permits() const noexcept { return permits_of(task_access::record(work)); }
};

/// Waiters by ticket, which is their order of arrival. Waiters that a limit refuses are *set aside*, so that
/// they hold up nobody else, and the rest are *in line*. Not thread-safe.
class waiter_queue {
 public:
  static constexpr std::uint64_t nobody = UINT64_MAX;

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return line_.size() + aside_.size(); }
  [[nodiscard]] std::size_t in_line() const noexcept { return line_.size(); }

  /// The lowest ticket in line, or `nobody`.
  [[nodiscard]] std::uint64_t first() const noexcept { return line_.empty() ? nobody : line_.begin()->first; }
  /// The lowest ticket above `after`, in line or not, or `nobody`.
  [[nodiscard]] std::uint64_t next_after(std::uint64_t after) const noexcept {
    const auto next_in = [after](const by_ticket& some) {
      const auto next = some.upper_bound(after);
      return next != some.end() ? next->first : nobody;
    };
    return std::min(next_in(line_), next_in(aside_));
  }
  [[nodiscard]] bool any_of(std::predicate<const waiter&> auto wanted) const noexcept {
    return std::ranges::any_of(line_, wanted, &by_ticket::value_type::second) ||
           std::ranges::any_of(aside_, wanted, &by_ticket::value_type::second);
  }

  void set_aside(std::uint64_t ticket) noexcept { aside_.insert(line_.extract(ticket)); }
  void recall(std::uint64_t ticket) noexcept { line_.insert(aside_.extract(ticket)); }

  /// Returns a new ticket, and an empty waiter to fill in.
  std::pair<std::uint64_t, waiter&> add() {
    const std::uint64_t ticket = ++tickets_;
    return {ticket, line_.try_emplace(line_.end(), ticket)->second};
  }

  [[nodiscard]] waiter* find(std::uint64_t ticket) noexcept {
    for (by_ticket* some : {&line_, &aside_}) {
      if (const auto found = some->find(ticket); found != some->end()) return &found->second;
    }
    return nullptr;
  }
  [[nodiscard]] const waiter* find(std::uint64_t ticket) const noexcept {
    return const_cast<waiter_queue*>(this)->find(ticket);
  }

  std::optional<waiter> take(std::uint64_t ticket) noexcept {
    by_ticket::node_type entry = line_.extract(ticket);
    if (!entry) entry = aside_.extract(ticket);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

 private:
  // The nodes are recycled, so that producers that block repeatedly allocate nothing.
  using by_ticket =
      std::map<std::uint64_t, waiter, std::less<>, cell_allocator<std::pair<const std::uint64_t, waiter>>>;

  by_ticket line_, aside_;
  std::uint64_t tickets_ = 0;
};

}  // namespace millrace::detail
