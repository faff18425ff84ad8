#pragma once

#include "policy/snapshot.hpp"
#include "scheduler/worker.hpp"

#include <millrace/threads.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// What an idle worker is waiting for.
struct idle_times {
  time_point since{};            ///< By the pool's clock, as is the next.
  time_point wakes_for = never;  ///< The due time at which it will wake by itself.

  time_point answer_due = never;  ///< In real time: when a poller that has been interrupted counts as stuck.

  // While it is the standby: when its period ends in real time, and what it saw at the start.
  time_point period_ends{};
  std::uint64_t queue_progress = 0;
  std::uint64_t polls = 0;
};

/// Why a worker may leave before its keep-alive.
enum class tenure : std::uint8_t {
  ordinary,
  for_due_tasks,  ///< Admission did not give it to the queued tasks.
  demoted         ///< It has the low priority of the thread that started it.
};

/// A pool's workers, by status. Not thread-safe.
class worker_set {
 public:
  /// The index that the next vacancy() will have.
  [[nodiscard]] std::size_t next_index() const noexcept {
    return vacant_.empty() ? entries_.size() : vacant_.back()->index;
  }
  /// A vacant worker, made if need be. Nothing else here allocates.
  worker& vacancy(bool timing, interruptible& reactor);
  void assign(worker& member, worker_status next) noexcept;

  /// Returns the thread that it had.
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

  [[nodiscard]] tenure tenure_of(const worker& member) const noexcept { return entries_[member.index].terms; }
  void set_tenure(const worker& member, tenure terms) noexcept;
  /// Whether the controller of `growth::adaptive` counts it.
  [[nodiscard]] bool serves_backlog(const worker& member) const noexcept {
    return tenure_of(member) != tenure::for_due_tasks;
  }
  [[nodiscard]] std::size_t idle_for_due_tasks() const noexcept { return idle_for_due_tasks_; }

  /// The part of its `jobs_run` that was due tasks, plus any that it is running now.
  [[nodiscard]] std::uint64_t due_tasks_taken(const worker& member) const noexcept {
    return entries_[member.index].due_tasks_taken;
  }
  void count_due_task(const worker& member) noexcept { ++entries_[member.index].due_tasks_taken; }

  /// Whether it is in the job that it had when the pool stopped.
  bool& is_in_last_job(const worker& member) noexcept { return entries_[member.index].in_last_job; }

  /// In the order in which they fell asleep.
  [[nodiscard]] std::span<worker* const> asleep() const noexcept { return asleep_; }
  /// The one to wake next, or null: the last to fall asleep, so that the others reach their keep-alive. The
  /// poller comes after all of them, since it would need a successor.
  [[nodiscard]] worker* next_to_wake() const noexcept;

 private:
  struct entry {
    std::unique_ptr<worker> member;
    worker_status status = worker_status::vacant;
    std::string name{};
    thread_handle thread{};
    idle_times times{};
    tenure terms = tenure::ordinary;
    std::uint64_t due_tasks_taken = 0;
    bool in_last_job = false;

    [[nodiscard]] bool is_idle_for_due_tasks() const noexcept {
      return is_idle(status) && terms == tenure::for_due_tasks;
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
