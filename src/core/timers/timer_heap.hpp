#pragma once

#include "core/timers/timer.hpp"

#include <array>

namespace millrace::detail {

/// Timers by due time. Nearly none expires, so they are sorted only as their time draws near. Not
/// thread-safe.
///
/// It is a radix heap: a timer is in the bucket of the highest bit in which its time differs from `base_`.
class timer_heap {
 public:
  struct step {
    timer* due = nullptr;     ///< It has left the heap.
    time_point next = never;  ///< If none is due: when to ask again, which may be at once.
  };

  /// Moves `node` if it is here already.
  void add(timer& node, time_point when) noexcept;
  static void remove(timer& node) noexcept;
  /// The earliest, and of ties the first added. Each call does a bounded amount of work.
  step take_due(time_point now) noexcept;
  /// Null if there is none.
  timer* take_any() noexcept;

 private:
  using timer_list = intrusive_list<timer, &timer::in_heap_>;
  struct bucket {
    timer_list timers;
    time_point earliest = never;  // No later than any of them.
  };

  void link(timer& node, time_point when) noexcept;

  time_point base_ = time_point::min();
  std::array<bucket, 65> buckets_;  // The first is for those at or before base_.
  timer_list unsorted_;             // They have yet to move to their buckets for a new base_.
};

}  // namespace millrace::detail
