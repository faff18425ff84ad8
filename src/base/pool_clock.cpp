#include "base/pool_clock.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>

namespace millrace {
namespace {

constexpr wall_time last_wall_time = detail::wall_never - wall_time::duration(1);

}  // namespace

void any_duration::throw_not_a_number(const char* argument) {
  throw std::invalid_argument(std::string("millrace: ") + argument + " is not a number");
}

time_point clock_source::real_time_of(time_point deadline) const noexcept {
  const time_point current = now();
  return detail::after(detail::os::now(), std::max(deadline, current) - current);
}

wall_time clock_source::wall_now() const noexcept { return detail::os::wall_now(); }

wall_time clock_source::real_wall_time_of(wall_time deadline) const noexcept {
  // If the system's clock jumps in between, the earlier reading errs toward waking too soon.
  const wall_time before = detail::os::wall_now();
  const auto left = detail::time_between(wall_now(), deadline);
  return detail::wall_after(std::min(before, detail::os::wall_now()), left);
}

void clock_source::notify_jump() noexcept {
  const std::lock_guard lock(mutex_);
  for (const detail::clock_subscription* subscriber : subscribers_) subscriber->on_jump_();
}

manual_clock::manual_clock(time_point start) noexcept
    : ticks_(start.time_since_epoch().count()),
      wall_ticks_(detail::os::wall_now().time_since_epoch().count()) {}

time_point manual_clock::now() const noexcept { return time_point(time_point::duration(ticks_.load())); }

time_point manual_clock::real_time_of(time_point /*deadline*/) const noexcept { return detail::never; }

wall_time manual_clock::wall_now() const noexcept {
  return wall_time(wall_time::duration(wall_ticks_.load()));
}

wall_time manual_clock::real_wall_time_of(wall_time /*deadline*/) const noexcept {
  return detail::wall_never;
}

void manual_clock::set_wall(wall_time time) noexcept {
  wall_ticks_.store(std::min(time, last_wall_time).time_since_epoch().count());
  notify_jump();
}

void manual_clock::advance(any_duration step) {
  const auto length = step.checked("step");
  // The clock stops short of `never`, so that nothing is ever due then.
  constexpr time_point end = detail::never - time_point::duration(1);
  auto seen = ticks_.load();
  while (!ticks_.compare_exchange_weak(
      seen, std::min(detail::after(time_point(time_point::duration(seen)), length), end)
                .time_since_epoch()
                .count())) {
  }
  auto seen_wall = wall_ticks_.load();
  while (!wall_ticks_.compare_exchange_weak(
      seen_wall,
      std::min(detail::wall_after(wall_time(wall_time::duration(seen_wall)), length), last_wall_time)
          .time_since_epoch()
          .count())) {
  }
  notify_jump();
}

namespace detail {

clock_subscription::clock_subscription(const pool_clock& clock, std::function<void()> on_jump)
    : source_(clock.source()), on_jump_(std::move(on_jump)) {
  if (source_ == nullptr) return;
  const std::lock_guard lock(source_->mutex_);
  source_->subscribers_.push_back(this);
}

clock_subscription::~clock_subscription() {
  if (source_ == nullptr) return;
  const std::lock_guard lock(source_->mutex_);
  std::erase(source_->subscribers_, this);
}

}  // namespace detail
}  // namespace millrace
