#pragma once

#include "core/scheduler/scheduler_hook.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace millrace::detail {

/// Scheduled tasks, earliest first and ties in order of arrival: a 4-ary heap in which each record's
/// `position` is its index plus one. Each entry owns a reference. Not thread-safe.
class delay_queue {
 public:
  static constexpr time_point cancelled = delayed_tasks::cancelled_by_shutdown;

  struct entry {
    time_point due;
    std::uint64_t arrival;
    task_record* record;
  };

  [[nodiscard]] bool empty() const noexcept { return heap_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return heap_.size(); }
  [[nodiscard]] std::size_t one_shots() const noexcept { return heap_.size() - periodic_; }
  /// Entries ever pushed.
  [[nodiscard]] std::uint64_t arrivals() const noexcept { return arrivals_; }
  [[nodiscard]] time_point next_due() const noexcept { return heap_.empty() ? never : heap_.front().due; }

  /// Makes room for `count` entries, and keeps it until the next call.
  void reserve(std::size_t count);
  /// Frees memory that `count` entries do not need.
  void shrink_to(std::size_t count) noexcept;

  /// Needs reserved room.
  void push(time_point due, task_record& record) noexcept;
  [[nodiscard]] const entry& front() const noexcept { return heap_.front(); }
  /// The entry of `record`, or null.
  [[nodiscard]] const entry* find(const task_record& record) const noexcept;
  entry remove(const entry& found) noexcept;
  /// Visits the entries, earliest first, until `visit` returns false.
  void visit_in_order(const std::function<bool(const entry&)>& visit) const;

  /// Sets the due time of each matching entry to `cancelled`, which sorts it first.
  void cancel_if(std::predicate<const entry&> auto is_cancelled) noexcept {
    // An entry only moves toward the root, past entries already seen.
    for (std::size_t index = 0; index < heap_.size(); ++index) {
      if (entry seen = heap_[index]; seen.due != cancelled && is_cancelled(seen)) {
        seen.due = cancelled;
        sift_up(index, seen);
      }
    }
  }

 private:
  void place(std::size_t index, const entry& placed) noexcept;
  void sift_up(std::size_t index, const entry& moving) noexcept;
  void sift_down(std::size_t index, const entry& moving) noexcept;

  std::vector<entry> heap_;
  std::uint64_t arrivals_ = 0;
  std::size_t periodic_ = 0;
};

}  // namespace millrace::detail
