#pragma once

#include "time/periodic_plan.hpp"

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// All of a periodic task's snapshot but `due_in`.
periodic_snapshot snapshot_of_periodic(const task_record& periodic);

/// A pool's periodic tasks that are failing, and the latest that an error has ended. Not thread-safe.
class periodic_failures {
 public:
  static constexpr std::size_t most_ended = 16;

  /// It takes the place of an ended one that has its name and origin.
  void scheduled(const task_record& periodic) noexcept;
  void rescheduled(periodic_plan& plan) noexcept;
  void ended(const task_record& periodic) noexcept;

  [[nodiscard]] const auto& failing() const noexcept { return failing_; }
  /// The oldest first.
  [[nodiscard]] const std::vector<periodic_snapshot>& ended_by_error() const noexcept { return ended_; }

 private:
  intrusive_list<periodic_plan, &periodic_plan::among_failing> failing_;
  std::vector<periodic_snapshot> ended_;
};

}  // namespace millrace::detail
