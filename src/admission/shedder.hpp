#pragma once

#include "insight/tally.hpp"

#include <millrace/duration.hpp>
#include <millrace/options.hpp>

#include <algorithm>

namespace millrace::detail {

/// Tells a standing queue from a burst, in CoDel's way: by whether any task got through quickly of late.
/// Workers share it without a lock, since a lost update only shifts a decision by one task.
class shedder {
 public:
  explicit shedder(shedding_options options) noexcept : options_(options) {}

  /// Asked of each task as it leaves the queue. `last` says that it left the queue empty.
  bool sheds(time_point queued, time_point now, bool last) noexcept {
    const bool late = now - queued > options_.target;
    const time_point since = std::min(late_since_.get(), now);
    if (const time_point next = late && !last ? since : never; next != late_since_.get())
      late_since_.set(next);
    if (!late || (now >= shedding_until_.get() && now - since < options_.interval)) return false;
    shedding_until_.set(after(now, options_.interval));
    return true;
  }

 private:
  const shedding_options options_;
  reported<time_point> late_since_{never};  // Since when every task has been late.
  reported<time_point> shedding_until_{time_point::min()};
};

}  // namespace millrace::detail
