#pragma once

#include "core/policy/snapshot.hpp"
#include "core/scheduler/worker.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace millrace::detail {

/// The times that an idle worker keeps track of.
struct idle_times {
  time_point since{};            ///< When it became idle. This and `wakes_for` use the pool's clock.
  time_point wakes_for = never;  ///< The due time at which it will wake by itself.

  time_point answer_due = never;  ///< In real time: when a poller that has been interrupted counts as stuck.

  // For the standby: when its period ends in real time, and the progress counters at the period's start.
  time_point period_ends{};
  std::uint64_t queue_progress = 0;
  std::uint64_t polls = 0;
};

/// Why a worker may leave before its keep-alive.
enum class worker_role : std::uint8_t {
  ordinary,
  for_due_tasks,  ///< Started to run due tasks, and not for the queued ones.
  demoted         ///< Its thread inherited a low priority from the thread that started it.
};

/// A pool's workers, by status. Not thread-safe.
class worker_set {
 public:
  /// The index that the next vacancy() will have.
  [[nodiscard]] std::size_t next_index() const noexcept {
    return vacant_.empty() ? entries_.size() : vacant_.back()->index;
  }
  /// Returns a vacant worker, creating one if needed. No other member function allocates.
  worker& vacancy(bool timing, interruptible* polls_in);
  void assign(worker& member, worker_status next) noexcept;

  /// Returns the worker's previous thread.
  thread_handle set_thread(const worker& member, thread_handle thread, std::string name) noexcept;
  thread_handle take_thread(const worker& member) noexcept {
    return std::move(entries_[member.index].thread);
  }
  /// Each thread that exits joins the one before it, so only the last is left for the pool to join.
  thread_handle exchange_last_exited(thread_handle thread) noexcept;
  std::uint64_t next_thread_number() noexcept { return ++threads_named_; }

  [[nodiscard]] const worker_counts& counts() const noexcept { return counts_; }
  [[nodiscard]] std::size_t largest() const noexcept { return largest_; }

  /// Vacant ones included.
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] const worker& operator[](std::size_t index) const noexcept { return *entries_[index].member; }
  [[nodiscard]] worker& operator[](std::size_t index) noexcept { return *entries_[index].member; }
  [[nodiscard]] worker_status status(std::size_t index) const noexcept { return entries_[index].status; }
  [[nodiscard]] const std::string& name(std::size_t index) const noexcept { return entries_[index].name; }
  [[nodiscard]] const idle_times& times(const worker& member) const noexcept {
    return entries_[member.index].times;
  }
  idle_times& times(const worker& member) noexcept { return entries_[member.index].times; }

  [[nodiscard]] worker_role role_of(const worker& member) const noexcept {
    return entries_[member.index].role;
  }
  void set_role(const worker& member, worker_role role) noexcept;
  /// Whether a growth controller should count the worker as serving the queues.
  [[nodiscard]] bool serves_backlog(const worker& member) const noexcept {
    return role_of(member) != worker_role::for_due_tasks;
  }
  [[nodiscard]] std::size_t idle_for_due_tasks() const noexcept { return idle_for_due_tasks_; }

  /// How many due tasks the worker has taken, including one that it is running now.
  [[nodiscard]] std::uint64_t due_tasks_taken(const worker& member) const noexcept {
    return entries_[member.index].due_tasks_taken;
  }
  void count_due_task(const worker& member) noexcept { ++entries_[member.index].due_tasks_taken; }

  /// In the order in which they fell asleep.
  [[nodiscard]] std::span<worker* const> asleep() const noexcept { return asleep_; }
  /// The worker to wake next, or null: the last to fall asleep, so that the others reach their keep-alive.
  /// The poller is woken last, since another worker would have to take over polling.
  [[nodiscard]] worker* next_to_wake() const noexcept;

 private:
  struct entry {
    std::unique_ptr<worker> member;
    worker_status status = worker_status::vacant;
    std::string name{};
    thread_handle thread{};
    idle_times times{};
    worker_role role = worker_role::ordinary;
    std::uint64_t due_tasks_taken = 0;

    [[nodiscard]] bool is_idle_for_due_tasks() const noexcept {
      return is_idle(status) && role == worker_role::for_due_tasks;
    }
  };

  std::vector<entry> entries_;
  std::vector<worker*> vacant_, asleep_;
  worker_counts counts_;
  std::size_t idle_for_due_tasks_ = 0;
  std::size_t largest_ = 0;
  std::uint64_t threads_named_ = 0;
  thread_handle last_exited_;
};

}  // namespace millrace::detail
