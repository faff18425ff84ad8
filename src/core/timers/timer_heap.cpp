#include "core/timers/timer_heap.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace millrace::detail {

void timer_heap::add(timer& node, time_point when) noexcept {
  node.in_heap_.unlink();
  node.due_.store(when.time_since_epoch().count(), release);
  link(node, when);
}

void timer_heap::remove(timer& node) noexcept {
  node.in_heap_.unlink();
  node.due_.store(never.time_since_epoch().count());
}

timer_heap::step timer_heap::take_due(time_point now) noexcept {
  constexpr unsigned most_moves = 1024;
  for (unsigned moves = 0; moves < most_moves;) {
    if (!unsorted_.empty()) {
      timer& moving = unsorted_.front();
      unsorted_.pop_front();
      link(moving, moving.due());
      ++moves;
      continue;
    }
    const auto lowest =
        std::ranges::find_if(buckets_, [](const bucket& next) { return !next.timers.empty(); });
    if (lowest == buckets_.end()) return {};
    if (lowest->earliest > now) return {.next = lowest->earliest};
    if (lowest == buckets_.begin()) {
      timer& first = lowest->timers.front();
      remove(first);
      return {&first};
    }
    // Each of these now differs from the base in a lower bit. Those of higher buckets stay where they are.
    base_ = lowest->earliest;
    unsorted_.swap(lowest->timers);
  }
  return {.next = time_point::min()};
}

timer* timer_heap::take_any() noexcept {
  for (bucket& next : buckets_) unsorted_.splice(unsorted_.end(), next.timers);
  timer* first = unsorted_.empty() ? nullptr : &unsorted_.front();
  if (first != nullptr) remove(*first);
  return first;
}

void timer_heap::link(timer& node, time_point when) noexcept {
  const auto bits = [](time_point time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  };
  const auto index = when <= base_ ? 0 : std::bit_width(bits(when) ^ bits(base_));
  bucket& home = buckets_[static_cast<std::size_t>(index)];
  if (home.timers.empty() || when < home.earliest) home.earliest = when;
  home.timers.push_back(node);
}

}  // namespace millrace::detail
