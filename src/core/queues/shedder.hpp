#pragma once

#include "core/policy/shedding.hpp"

#include <chrono>
#include <cstdint>

namespace millrace::detail {

/// Keeps the state of decide_shedding() for all workers. They share it without a lock or an order: a lost or
/// mixed update misjudges at most the current interval.
class shedder {
 public:
  explicit shedder(shedding_options options) noexcept : options_(options) {}

  /// Returns whether to drop a task that is leaving the queue. `last` says that it left the queue empty.
  bool sheds(time_point queued, time_point now, bool last) noexcept {
    const shedding_state seen{.late_since = time_in(late_since_),
                              .began = time_in(began_),
                              .ran = ran_.load(relaxed),
                              .shed = shed_.load(relaxed),
                              .idle = std::chrono::nanoseconds(idle_.load(relaxed)),
                              .emptied = time_in(emptied_),
                              .shed_previous = shed_previous_.load(relaxed) != 0};
    const auto [shed, next] = decide_shedding(options_, seen, {queued, now, last});
    change(late_since_, ticks(seen.late_since), ticks(next.late_since));
    change(began_, ticks(seen.began), ticks(next.began));
    change(ran_, seen.ran, next.ran);
    change(shed_, seen.shed, next.shed);
    change(idle_, seen.idle.count(), next.idle.count());
    change(emptied_, ticks(seen.emptied), ticks(next.emptied));
    change(shed_previous_, seen.shed_previous ? 1 : 0, next.shed_previous ? 1 : 0);
    return shed;
  }

 private:
  using field = atomic<std::int64_t>;

  static constexpr std::int64_t ticks(time_point when) noexcept { return when.time_since_epoch().count(); }
  static time_point time_in(const field& source) noexcept {
    return time_point(time_point::duration(source.load(relaxed)));
  }
  // A pool that keeps up writes nothing, so its workers share the cache line.
  static void change(field& target, std::int64_t from, std::int64_t to) noexcept {
    if (from != to) target.store(to, relaxed);
  }

  const shedding_options options_;
  field late_since_{ticks(never)}, began_{ticks(never)}, emptied_{ticks(never)};
  field ran_{0}, shed_{0}, idle_{0}, shed_previous_{0};
};

}  // namespace millrace::detail
