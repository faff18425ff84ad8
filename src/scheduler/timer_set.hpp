#pragma once

#include "tasks/record_extras.hpp"
#include "time/delay_queue.hpp"
#include "time/wall_times.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>

namespace millrace::detail {

/// A pool's scheduled tasks. Those that wait for a wall time are apart from the queue, which always has room
/// for them and for every series. Not thread-safe.
class timer_set {
 public:
  [[nodiscard]] const delay_queue& queue() const noexcept { return queue_; }
  /// The series that are waiting or running, oldest first.
  [[nodiscard]] const std::map<std::uint64_t, task_record*>& series() const noexcept { return series_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return queue_.size() + wall_queue_.size(); }
  [[nodiscard]] std::size_t one_shots() const noexcept {
    return queue_.one_shots() + wall_queue_.one_shots();
  }
  /// Tasks ever pushed.
  [[nodiscard]] std::uint64_t arrivals() const noexcept {
    return queue_.arrivals() + wall_queue_.arrivals() - moves_;
  }
  /// What `max_scheduled` bounds.
  [[nodiscard]] std::size_t load() const noexcept { return one_shots() + series_.size(); }

  /// Makes room for a new task, after which push() cannot fail.
  void prepare_for(task_record& record, bool on_wall_clock) {
    queue_.reserve(load() + 1);
    if (on_wall_clock) wall_queue_.reserve(wall_load() + 1);
    if (!record.is_series) return;
    plan_of(record).ticket = ++tickets_;
    series_.emplace(tickets_, &record);
  }
  void forget_series(const task_record& record) noexcept { series_.erase(plan_of(record).ticket); }

  /// Takes over one reference to `record`.
  void push(task_record& record, time_point due) noexcept { queue_.push(due, record); }
  /// The reference passes to the caller.
  delay_queue::entry remove(const delay_queue::entry& found) noexcept {
    const delay_queue::entry removed = queue_.remove(found);
    queue_.shrink_to(load());
    return removed;
  }
  void condemn_if(std::predicate<const delay_queue::entry&> auto doomed) noexcept {
    queue_.condemn_if(doomed);
  }
  void change_due(const delay_queue::entry& found, time_point due) noexcept { move(queue_, found, due); }

  // Tasks that wait for a wall time.

  [[nodiscard]] bool has_wall_tasks() const noexcept { return !wall_queue_.empty(); }
  [[nodiscard]] wall_time next_wall_time() const noexcept { return time_of(wall_queue_.next_due()); }
  [[nodiscard]] bool waits_for_wall_time(const task_record& record) const noexcept {
    return wall_queue_.find(record) != nullptr;
  }
  /// Earliest first, until `visit` returns false.
  void visit_wall_tasks(std::predicate<const task_record&, wall_time> auto visit) const {
    wall_queue_.visit_in_order([&](const auto& entry) { return visit(*entry.record, time_of(entry.due)); });
  }

  /// Takes over one reference to `record`.
  void push(task_record& record, wall_time due) noexcept {
    wall_queue_.push(time_point(time_point::duration(due.time_since_epoch().count())), record);
  }
  /// True if it was there. The reference then passes to the caller.
  bool remove_wall_task(const task_record& record) noexcept {
    const delay_queue::entry* found = wall_queue_.find(record);
    if (found == nullptr) return false;
    wall_queue_.remove(*found);
    wall_queue_.shrink_to(wall_load());
    queue_.shrink_to(load());
    return true;
  }
  /// Into the queue.
  task_record& move_first_wall_task(time_point due) noexcept {
    task_record& record = move(wall_queue_, wall_queue_.front(), due);
    wall_queue_.shrink_to(wall_load());
    return record;
  }
  /// Those move into the queue.
  void condemn_wall_tasks_if(std::predicate<const task_record&, wall_time> auto doomed) noexcept {
    wall_queue_.condemn_if([&](const auto& entry) { return doomed(*entry.record, time_of(entry.due)); });
    while (wall_queue_.next_due() == delay_queue::condemned) move_first_wall_task(delay_queue::condemned);
  }

 private:
  static wall_time time_of(time_point key) noexcept {
    return wall_time(wall_time::duration(key.time_since_epoch().count()));
  }
  [[nodiscard]] std::size_t wall_load() const noexcept { return wall_queue_.one_shots() + series_.size(); }

  task_record& move(delay_queue& from, const delay_queue::entry& found, time_point due) noexcept {
    task_record& record = *from.remove(found).record;
    queue_.push(due, record);
    ++moves_;
    return record;
  }

  delay_queue queue_;
  delay_queue wall_queue_;  // Its keys hold the ticks of wall times.
  std::uint64_t moves_ = 0;
  std::map<std::uint64_t, task_record*> series_;  // By ticket.
  std::uint64_t tickets_ = 0;
};

}  // namespace millrace::detail
