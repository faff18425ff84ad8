#pragma once

#include "time/periodic_plan.hpp"

#include <chrono>
#include <exception>
#include <optional>

namespace millrace::detail {

/// What a periodic task does around each run.
class periodic_task final : public periodic_plan {
 public:
  using periodic_plan::periodic_plan;

 private:
  bool fell_due(time_point due, const task_owner& owner) noexcept override;
  bool run_ended(task_record& record, task_owner& owner, std::exception_ptr& error) noexcept override;
  void left_pool(task_record& record, task_owner& owner) noexcept override;

  [[nodiscard]] bool has_user_objects() const noexcept override { return next_time != nullptr; }
  void destroy_user_objects() noexcept override { next_time = nullptr; }

  bool plan_by_trigger(task_record& record, task_owner& owner, std::exception_ptr& error) noexcept;
};

/// Throws `std::invalid_argument`, naming `argument`, unless `length` is positive.
std::chrono::nanoseconds positive_length(any_duration length, const char* argument);
/// Throws what `next_time` does, and `std::invalid_argument` if its answer is not later.
std::optional<wall_time> ask_trigger(const trigger& next_time, wall_time after);

}  // namespace millrace::detail
