#pragma once

#include "base/os/os.hpp"
#include "base/wall_times.hpp"

#include <millrace/clock.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace millrace::detail {

/// A pool's clock: the user's, or the real one.
class pool_clock {
 public:
  pool_clock() noexcept = default;
  explicit pool_clock(std::shared_ptr<clock_source> source) noexcept : source_(std::move(source)) {}

  [[nodiscard]] time_point now() const noexcept { return source_ ? source_->now() : os::now(); }

  /// Cheaper than now() for a time that is far off, as most deadlines are.
  [[nodiscard]] bool has_reached(time_point time) const noexcept {
    return time != never && (source_ || os::may_have_come(time)) && now() >= time;
  }

  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept {
    return source_ && deadline != never ? source_->real_time_of(deadline) : deadline;
  }

  [[nodiscard]] wall_time wall_now() const noexcept { return source_ ? source_->wall_now() : os::wall_now(); }

  [[nodiscard]] wall_time real_wall_time_of(wall_time deadline) const noexcept {
    return source_ && deadline != wall_never ? source_->real_wall_time_of(deadline) : deadline;
  }

  /// Converts a wall time to this clock, assuming no jump. Returns now() if `due` has passed.
  [[nodiscard]] time_point time_of(wall_time due) const noexcept {
    const auto left = time_between(wall_now(), due);
    return after(now(), left);
  }

  [[nodiscard]] clock_source* source() const noexcept { return source_.get(); }

 private:
  std::shared_ptr<clock_source> source_;
};

/// Calls `on_jump`, under the clock's lock, each time that the clock jumps. The clock must outlive this.
class clock_subscription {
 public:
  clock_subscription(const pool_clock& clock, std::function<void()> on_jump);
  clock_subscription(const clock_subscription&) = delete;
  clock_subscription& operator=(const clock_subscription&) = delete;
  ~clock_subscription();

 private:
  friend clock_source;

  clock_source* source_;
  std::function<void()> on_jump_;
};

}  // namespace millrace::detail
