#pragma once

#include "base/counter.hpp"

#include <millrace/detail/spin_lock.hpp>
#include <millrace/duration.hpp>
#include <millrace/observer.hpp>

#include <mutex>
#include <source_location>
#include <string>
#include <string_view>

namespace millrace::detail {

/// What a worker runs, written by the worker for other threads to read. A reader that races with the step
/// from one job to the next may see parts of both.
class activity {
 public:
  void show(std::source_location origin, bool is_handler) noexcept {
    origin_.set(origin);
    is_handler_.set(is_handler);
  }

  /// The text of `name` must last until the next call.
  void show_name(std::string_view name) noexcept {
    if (name.empty() && name_.empty()) return;
    const std::lock_guard lock(name_guard_);
    name_ = name;
  }

  /// Call only on the worker's own thread.
  [[nodiscard]] task_info info() const noexcept { return {name_, origin(), is_handler()}; }

  [[nodiscard]] std::source_location origin() const noexcept { return origin_.get(); }
  [[nodiscard]] bool is_handler() const noexcept { return is_handler_.get(); }
  [[nodiscard]] std::string name() const {
    const std::lock_guard lock(name_guard_);
    return std::string(name_);
  }

  /// When the current job began, if the pool measures that; `never` between jobs.
  reported<time_point> since{never};
  /// When the latest job began.
  reported<time_point> last_start{time_point::min()};

 private:
  reported<std::source_location> origin_;
  reported<bool> is_handler_;
  mutable spin_lock name_guard_;
  std::string_view name_;
};

}  // namespace millrace::detail
