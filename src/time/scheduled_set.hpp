#pragma once

#include "time/delay_queue.hpp"
#include "time/periodic_failures.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>

namespace millrace::detail {

/// A pool's scheduled tasks. Tasks that wait for a wall time are kept outside the main queue, which always
/// has memory reserved for them and for every periodic task. Not thread-safe.
class scheduled_set {
 public:
  /// How many tasks to move or search at a time. There may be millions, and the caller has the pool's lock.
  static constexpr int batch_size = 1024;

  [[nodiscard]] const delay_queue& queue() const noexcept { return queue_; }
  /// The periodic tasks that are waiting or running, by their tickets, which is oldest first.
  [[nodiscard]] const std::map<std::uint64_t, task_record*>& periodic_tasks() const noexcept {
    return periodic_;
  }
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
  [[nodiscard]] std::size_t load() const noexcept { return one_shots() + periodic_.size(); }

  /// Makes room for a new task, after which push() cannot fail.
  void prepare_for(task_record& record, bool on_wall_clock) {
    queue_.reserve(load() + 1);
    if (on_wall_clock) wall_queue_.reserve(wall_load() + 1);
    if (!record.is_repeating) return;
    plan_of(record).ticket = ++tickets_;
    periodic_.emplace(tickets_, &record);
    failures_.scheduled(record);
  }
  void forget_periodic(const task_record& record) noexcept {
    if (periodic_.erase(plan_of(record).ticket) != 0) failures_.ended(record);
  }
  [[nodiscard]] periodic_failures& failures() noexcept { return failures_; }
  [[nodiscard]] const periodic_failures& failures() const noexcept { return failures_; }

  /// Takes over one reference to `record`.
  void push(task_record& record, time_point due) noexcept { queue_.push(due, record); }
  /// The reference passes to the caller.
  delay_queue::entry remove(const delay_queue::entry& found) noexcept {
    const delay_queue::entry removed = queue_.remove(found);
    queue_.shrink_to(load());
    return removed;
  }
  void cancel_if(std::predicate<const delay_queue::entry&> auto is_cancelled) noexcept {
    queue_.cancel_if(is_cancelled);
  }
  void change_due(const delay_queue::entry& found, time_point due) noexcept { move(queue_, found, due); }

  // Tasks that wait for a wall time.

  [[nodiscard]] bool has_wall_tasks() const noexcept { return !wall_queue_.empty(); }
  [[nodiscard]] wall_time next_wall_time() const noexcept { return time_of(wall_queue_.next_due()); }
  [[nodiscard]] bool waits_for_wall_time(const task_record& record) const noexcept {
    return wall_queue_.find(record) != nullptr;
  }
  /// Visits them earliest first, until `visit` returns false.
  void visit_wall_tasks(std::predicate<const task_record&, wall_time> auto visit) const {
    wall_queue_.visit_in_order([&](const auto& entry) { return visit(*entry.record, time_of(entry.due)); });
  }

  /// Takes over one reference to `record`.
  void push(task_record& record, wall_time due) noexcept {
    wall_queue_.push(time_point(time_point::duration(due.time_since_epoch().count())), record);
  }
  /// Returns true if the record was waiting for a wall time. Its reference then passes to the caller.
  bool remove_wall_task(const task_record& record) noexcept {
    const delay_queue::entry* found = wall_queue_.find(record);
    if (found == nullptr) return false;
    wall_queue_.remove(*found);
    wall_queue_.shrink_to(wall_load());
    queue_.shrink_to(load());
    return true;
  }
  /// Moves a task that waits for a wall time into the main queue.
  void move_wall_task(const task_record& record, time_point due) noexcept {
    move(wall_queue_, *wall_queue_.find(record), due);
    wall_queue_.shrink_to(wall_load());
  }
  /// The same for the earliest.
  task_record& move_first_wall_task(time_point due) noexcept {
    task_record& record = *wall_queue_.front().record;
    move_wall_task(record, due);
    return record;
  }
  /// The cancelled tasks move into the main queue.
  void cancel_wall_tasks_if(std::predicate<const task_record&, wall_time> auto is_cancelled) noexcept {
    wall_queue_.cancel_if([&](const auto& entry) { return is_cancelled(*entry.record, time_of(entry.due)); });
    while (wall_queue_.next_due() == delay_queue::cancelled) move_first_wall_task(delay_queue::cancelled);
  }

 private:
  static wall_time time_of(time_point key) noexcept {
    return wall_time(wall_time::duration(key.time_since_epoch().count()));
  }
  [[nodiscard]] std::size_t wall_load() const noexcept { return wall_queue_.one_shots() + periodic_.size(); }

  void move(delay_queue& from, const delay_queue::entry& found, time_point due) noexcept {
    task_record& record = *from.remove(found).record;
    queue_.push(due, record);
    ++moves_;
  }

  delay_queue queue_;
  delay_queue wall_queue_;  // Its keys hold the ticks of wall times.
  std::uint64_t moves_ = 0;
  std::map<std::uint64_t, task_record*> periodic_;  // By ticket.
  std::uint64_t tickets_ = 0;
  periodic_failures failures_;
};

}  // namespace millrace::detail
