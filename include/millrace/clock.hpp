#pragma once

#include <millrace/detail/sync.hpp>
#include <millrace/duration.hpp>

#include <vector>

namespace millrace {

namespace detail {
class clock_subscription;
}

/// The time that a pool schedules by. Thread-safe. A pool may call the virtual functions with its lock held,
/// so they only read the time.
class clock_source {
 public:
  clock_source() = default;
  clock_source(const clock_source&) = delete;
  clock_source& operator=(const clock_source&) = delete;
  virtual ~clock_source() = default;

  /// The time for delays, periods and deadlines. It must never go back.
  [[nodiscard]] virtual time_point now() const noexcept = 0;

  /// When, by `std::chrono::steady_clock`, the pool should check again whether `deadline` has come. The
  /// default suits a clock that runs at the real rate. One that only jumps returns `time_point::max()`.
  [[nodiscard]] virtual time_point real_time_of(time_point deadline) const noexcept;

  /// The calendar time, which may jump either way. The default reads `std::chrono::system_clock`.
  [[nodiscard]] virtual wall_time wall_now() const noexcept;

  /// As `real_time_of()`, from `wall_now()` to `std::chrono::system_clock`.
  [[nodiscard]] virtual wall_time real_wall_time_of(wall_time deadline) const noexcept;

 protected:
  /// Makes everything that waits on this clock read it again.
  void notify_jump() noexcept;

 private:
  friend detail::clock_subscription;

  detail::mutex mutex_;
  std::vector<detail::clock_subscription*> subscribers_;  // Guarded by mutex_.
};

/// A clock for tests, which moves only when told to. After `advance()` and the pool's `wait_idle()`, all that
/// was due has run. Thread-safe.
class manual_clock final : public clock_source {
 public:
  /// `now()` begins at `start`, and `wall_now()` at the system's time.
  explicit manual_clock(time_point start = std::chrono::steady_clock::now()) noexcept;

  /// The starting time plus every step so far.
  [[nodiscard]] time_point now() const noexcept override;
  /// Always `time_point::max()`, since no deadline comes by waiting.
  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept override;
  /// Moves only by `advance()` and `set_wall()`.
  [[nodiscard]] wall_time wall_now() const noexcept override;
  /// As `real_time_of()`, for a wall time.
  [[nodiscard]] wall_time real_wall_time_of(wall_time deadline) const noexcept override;

  /// Moves both times forward. A negative `step` moves nothing, and a NaN throws `std::invalid_argument`.
  void advance(any_duration step);
  /// Makes the wall clock alone jump, either way.
  void set_wall(wall_time time) noexcept;

 private:
  detail::atomic<time_point::rep> ticks_;
  detail::atomic<wall_time::rep> wall_ticks_;
};

}  // namespace millrace
