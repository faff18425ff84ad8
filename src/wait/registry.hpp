#pragma once

#include "tasks/linked_list.hpp"
#include "wait/blocked_wait.hpp"

#include <millrace/detail/sync.hpp>

#include <concepts>
#include <cstdint>
#include <mutex>

namespace millrace::detail {

/// The waits in which the process's pools and tasks are blocked. Thread-safe. Its lock comes after a clock's
/// and before a pool's.
///
/// It has no thread. A thread that blocks reviews the waits of its own pool, and what they lead to. Any other
/// change goes to the `review_alarm`, whose keeper reviews them all.
class wait_registry {
 public:
  /// Asks that a pool be told of waits_changed().
  struct observer {
    wait_host& pool;
    list_link<observer> link{};
  };

  static wait_registry& of_process() noexcept { return process_wide<wait_registry>(); }

  /// Blocks until the subject can go on, `wait` has a ruling, or `real_time` has come.
  void block(blocked_wait& wait, time_point real_time) noexcept;

  /// For a spare that has become idle.
  void review_pool(wait_host& pool) noexcept;
  /// For a pool that is being destroyed, whose tasks' results a review may be about to release.
  void wait_for_surveys() const noexcept;

  // For a wait that has no subject.
  void enter(blocked_wait& wait) noexcept;
  void leave(blocked_wait& wait) noexcept;

  /// Meanwhile no `thread_status` changes its wait.
  auto read(std::invocable auto reader) {
    const std::lock_guard lock(guard_);
    return reader();
  }
  /// Inside read(). Whether the waits will stay as they are unless something else happens.
  [[nodiscard]] bool is_settled() const noexcept;

  void add(observer& added) noexcept;
  void remove(observer& removed) noexcept;

 private:
  void link(blocked_wait& wait) noexcept;
  void unlink(blocked_wait& wait, std::unique_lock<mutex>& lock) noexcept;
  void choose_keeper() noexcept;
  /// With no `pool`, of every wait. `own` is this thread's, if it has one.
  void review_waits(wait_host* pool, blocked_wait* own, std::unique_lock<mutex>& lock) noexcept;
  void review_or_request(wait_host* pool, blocked_wait* own, std::unique_lock<mutex>& lock) noexcept;
  void tell_observers() const noexcept;

  atomic<std::size_t> surveys_{0};   // Those that have yet to be destroyed.
  mutex guard_;                      // Guards all below.
  linked_list<blocked_wait> waits_;  // Those that have needs, oldest first.
  const blocked_wait* keeper_ = nullptr;
  std::size_t reviews_acting_ = 0;
  linked_list<observer> observers_;
};

}  // namespace millrace::detail
