#pragma once

#include <millrace/duration.hpp>
#include <millrace/future.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace millrace {

/// Gives the first time strictly later than `after`, or nothing to end its series. It is called first by
/// `schedule_by()` and later on the pool's threads, never concurrently for one series. A time that is not
/// later counts as throwing `std::invalid_argument`.
using trigger = std::function<std::optional<wall_time>(wall_time after)>;

/// What a fixed-rate series does about runs whose time has passed.
enum class missed_runs {
  catch_up,  ///< Makes each of them, back to back.
  coalesce   ///< Makes one, then returns to the original schedule.
};

/// The settings of one periodic task.
struct periodic_options {
  std::string name{};                          ///< Shown to observers, in dumps and in metrics.
  missed_runs missed = missed_runs::catch_up;  ///< Matters only at a fixed rate.
  /// If false, a run that throws ends the series. Either way, the exception reaches `on_uncaught`.
  bool continue_after_error = false;
};

/// A copyable, thread-safe handle to a series of runs. Dropping it does not cancel; it may outlive the pool.
class periodic {
 public:
  periodic() noexcept = default;
  /// For the library's use. Get a handle from `schedule_at_fixed_rate()` and its like.
  explicit periodic(detail::task_record& record) noexcept : record_(&record) {}

  /// Ends the series without waiting. A run in progress gets a stop request. True if this call ended it.
  bool cancel() noexcept;

  /// How many runs have ended.
  [[nodiscard]] std::uint64_t runs() const noexcept;

  /// When the next run is due, by the pool's clock. Empty once the series has ended, and during a run of a
  /// series that has no fixed rate.
  [[nodiscard]] std::optional<time_point> next_run() const noexcept;

  /// What the trigger last gave. Empty for any other series, during a run, and once the series has ended.
  [[nodiscard]] std::optional<wall_time> next_wall_time() const noexcept;

  /// Changes the period or delay, counting from the last run. If that time has passed, one run is due now.
  /// Throws `std::invalid_argument` unless it is positive, and `std::logic_error` for a series by trigger.
  void set_period(any_duration period) const;

  /// Ready when no run is in progress or to come. Holds the exception that ended the series, if one did. A
  /// handle that refers to no series throws `std::future_error`.
  [[nodiscard]] future<void> finished() const;

 protected:
  void cancel_and_wait() noexcept;

 private:
  detail::record_ptr record_;
};

/// Cancels its series when destroyed or assigned to, and waits for a run in progress, unless it is inside
/// that run. As thread-safe as `periodic`, except for assignment, `release()` and the destructor.
class scoped_periodic : public periodic {
 public:
  scoped_periodic() noexcept = default;
  /// Converts implicitly, so that it can take the result of a scheduling call.
  scoped_periodic(periodic series) noexcept : periodic(std::move(series)) {}
  scoped_periodic(scoped_periodic&&) noexcept = default;
  scoped_periodic& operator=(scoped_periodic&& other) noexcept {
    if (this != &other) {
      cancel_and_wait();
      periodic::operator=(std::move(other));
    }
    return *this;
  }
  /// Blocks until a run in progress has returned, unless that run is the caller.
  ~scoped_periodic() { cancel_and_wait(); }

  /// Lets the series go on without this guard.
  periodic release() noexcept { return std::move(*this); }
};

}  // namespace millrace
