#pragma once

#include "os/os.hpp"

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

  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept {
    return source_ && deadline != never ? source_->real_time_of(deadline) : deadline;
  }

  [[nodiscard]] clock_source* source() const noexcept { return source_.get(); }

 private:
  std::shared_ptr<clock_source> source_;
};

/// Calls `on_jump`, under the clock's lock, each time that the clock jumps. The clock must outlive it.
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
