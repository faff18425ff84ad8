#pragma once

#include "time/alarm_id.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/task.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>

namespace millrace::detail {

/// A task whose producer waits for room. Its record's `position`, if it has one, is its ticket.
struct waiter {
  task work;
  std::shared_ptr<completion_callback> admitted;  ///< Null if the record alone tells the outcome.
  alarm_id patience;                              ///< For `rejection::wait(timeout)`.
  bool outlasts_shutdown = false;                 ///< As the member of an open group does.
};

/// Waiters by ticket, which is their order of arrival. Coroutine tasks stand apart, so that those whom
/// `max_coroutines` holds back hold up nobody else. So do those that a key, a group or a tenant refuses: they
/// are set aside, and the rest are in line. Not thread-safe.
class waiter_queue {
 public:
  static constexpr std::uint64_t nobody = UINT64_MAX;

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return in_line() + aside_.size(); }
  [[nodiscard]] std::size_t in_line() const noexcept { return plain_.size() + coroutines_.size(); }
  [[nodiscard]] std::size_t coroutines() const noexcept { return coroutines_.size(); }

  /// The lowest ticket of that kind, or `nobody`.
  [[nodiscard]] std::uint64_t first(bool coroutine) const noexcept {
    const by_ticket& kind = coroutine ? coroutines_ : plain_;
    return kind.empty() ? nobody : kind.begin()->first;
  }

  /// The lowest ticket above `after`, in line or not, or `nobody`.
  [[nodiscard]] std::uint64_t next_after(std::uint64_t after) const noexcept {
    std::uint64_t lowest = nobody;
    for (const by_ticket* kind : {&plain_, &coroutines_, &aside_}) {
      if (const auto next = kind->upper_bound(after); next != kind->end())
        lowest = std::min(lowest, next->first);
    }
    return lowest;
  }

  void set_aside(std::uint64_t ticket) noexcept { aside_.insert(extract(ticket)); }
  void recall(std::uint64_t ticket, bool coroutine) noexcept {
    (coroutine ? coroutines_ : plain_).insert(aside_.extract(ticket));
  }

  /// A new ticket, and an empty waiter to fill in.
  std::pair<std::uint64_t, waiter&> add(bool coroutine) {
    by_ticket& kind = coroutine ? coroutines_ : plain_;
    const std::uint64_t ticket = ++tickets_;
    if (spare_count_ == 0) return {ticket, kind.try_emplace(kind.end(), ticket)->second};
    by_ticket::node_type& spare = spares_[--spare_count_];
    spare.key() = ticket;
    return {ticket, kind.insert(kind.end(), std::move(spare))->second};
  }

  [[nodiscard]] waiter* find(std::uint64_t ticket) noexcept {
    for (by_ticket* kind : {&plain_, &coroutines_, &aside_}) {
      if (const auto found = kind->find(ticket); found != kind->end()) return &found->second;
    }
    return nullptr;
  }

  [[nodiscard]] const waiter* find(std::uint64_t ticket) const noexcept {
    return const_cast<waiter_queue*>(this)->find(ticket);
  }

  std::optional<waiter> take(std::uint64_t ticket) noexcept {
    by_ticket::node_type entry = extract(ticket);
    if (!entry) return std::nullopt;
    waiter taken = std::exchange(entry.mapped(), {});
    if (spare_count_ < spares_.size()) spares_[spare_count_++] = std::move(entry);
    return taken;
  }

 private:
  using by_ticket = std::map<std::uint64_t, waiter>;

  by_ticket::node_type extract(std::uint64_t ticket) noexcept {
    by_ticket::node_type entry = plain_.extract(ticket);
    if (!entry) entry = coroutines_.extract(ticket);
    if (!entry) entry = aside_.extract(ticket);
    return entry;
  }

  by_ticket plain_, coroutines_, aside_;
  std::array<by_ticket::node_type, 16>
      spares_;  // So that producers who block again and again allocate nothing.
  std::size_t spare_count_ = 0;
  std::uint64_t tickets_ = 0;
};

}  // namespace millrace::detail
