#pragma once

#include <millrace/detail/sync.hpp>
#include <millrace/duration.hpp>

#include <vector>

namespace millrace {

namespace detail {
class clock_subscription;
}

/// The time that a pool schedules by. Thread-safe. A pool may call `now()` and `real_time_of()` with its
/// lock held, so they only read the time.
class clock_source {
 public:
  clock_source() = default;
  clock_source(const clock_source&) = delete;
  clock_source& operator=(const clock_source&) = delete;
  virtual ~clock_source() = default;

  /// Never goes back.
  [[nodiscard]] virtual time_point now() const noexcept = 0;

  /// When, by `std::chrono::steady_clock`, to look again for `deadline`. The default suits a clock that runs
  /// at the real rate. One that moves only by `notify_jump()` returns `time_point::max()`.
  [[nodiscard]] virtual time_point real_time_of(time_point deadline) const noexcept;

 protected:
  /// Makes everything that waits on this clock read it again.
  void notify_jump() noexcept;

 private:
  friend detail::clock_subscription;

  detail::mutex mutex_;
  std::vector<detail::clock_subscription*> subscribers_;  // Guarded by mutex_.
};

/// A clock for tests, which moves only when told to. After `advance()` and the pool's `wait_idle()`, all
/// that was due has run.
class manual_clock final : public clock_source {
 public:
  explicit manual_clock(time_point start = std::chrono::steady_clock::now()) noexcept;

  [[nodiscard]] time_point now() const noexcept override;
  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept override;

  /// A negative `step` moves nothing.
  void advance(any_duration step);

 private:
  detail::atomic<time_point::rep> ticks_;
};

}  // namespace millrace
