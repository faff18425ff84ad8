#pragma once

#include "time/alarm_id.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/task.hpp>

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
  std::shared_ptr<notice> admitted;  ///< Null if the record alone tells the outcome.
  alarm_id patience;                 ///< For `rejection::wait(timeout)`.
};

/// Waiters by ticket, which is their order of arrival. Coroutine tasks stand apart, so that those whom
/// `max_coroutines` holds back hold up nobody else. Not thread-safe.
class waiting_line {
 public:
  static constexpr std::uint64_t nobody = UINT64_MAX;

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return plain_.size() + coroutines_.size(); }
  [[nodiscard]] std::size_t coroutines() const noexcept { return coroutines_.size(); }

  /// The lowest ticket of that kind, or `nobody`.
  [[nodiscard]] std::uint64_t first(bool coroutine) const noexcept {
    const line& kind = coroutine ? coroutines_ : plain_;
    return kind.empty() ? nobody : kind.begin()->first;
  }

  /// An empty waiter to fill in. `ticket` is the highest so far.
  waiter& add(std::uint64_t ticket, bool coroutine) {
    line& kind = coroutine ? coroutines_ : plain_;
    if (spare_count_ == 0) return kind.try_emplace(kind.end(), ticket)->second;
    line::node_type& spare = spares_[--spare_count_];
    spare.key() = ticket;
    return kind.insert(kind.end(), std::move(spare))->second;
  }

  std::optional<waiter> take(std::uint64_t ticket) noexcept {
    line::node_type entry = plain_.extract(ticket);
    if (!entry) entry = coroutines_.extract(ticket);
    if (!entry) return std::nullopt;
    waiter taken = std::exchange(entry.mapped(), {});
    if (spare_count_ < spares_.size()) spares_[spare_count_++] = std::move(entry);
    return taken;
  }

 private:
  using line = std::map<std::uint64_t, waiter>;

  line plain_, coroutines_;
  std::array<line::node_type, 16> spares_;  // So that producers who block again and again allocate nothing.
  std::size_t spare_count_ = 0;
};

}  // namespace millrace::detail
