#pragma once

#include "time/alarm_id.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/task.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

namespace millrace::detail {

/// A task whose producer waits for room. Its record's `position`, if it has one, is its ticket.
struct waiter {
  task work;
  std::shared_ptr<notice> admitted;  ///< Null if the record alone tells the outcome.
  alarm_id patience;                 ///< For `rejection::wait(timeout)`.
};

/// Waiters by ticket, which is their order of arrival. Keeps a few spent entries, so that producers who block
/// again and again allocate nothing.
class waiting_line : std::map<std::uint64_t, waiter> {
 public:
  using map::begin, map::empty, map::end, map::find, map::iterator, map::size;

  /// `ticket` is the highest so far.
  iterator add(std::uint64_t ticket) {
    if (spare_count_ == 0) return try_emplace(end(), ticket);
    node_type& spare = spares_[--spare_count_];
    spare.key() = ticket;
    spare.mapped() = {};
    return insert(end(), std::move(spare));
  }

  /// The entry holds no task and no notice.
  void erase(iterator entry) noexcept {
    node_type spent = extract(entry);
    if (spare_count_ < spares_.size()) spares_[spare_count_++] = std::move(spent);
  }

 private:
  std::array<node_type, 16> spares_;
  std::size_t spare_count_ = 0;
};

}  // namespace millrace::detail
