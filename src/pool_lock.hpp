#pragma once

#include "pool_core.hpp"

#include <cstddef>
#include <mutex>

namespace millrace::detail {

/// Holds a pool's lock, and proves so to the functions that need it.
class pool_lock {
 public:
  explicit pool_lock(pool_core& target) noexcept : pool(target), lock_(target.guard, std::defer_lock) {
    lock();
  }
  pool_lock(const pool_lock&) = delete;
  pool_lock& operator=(const pool_lock&) = delete;
  ~pool_lock() {
    if (lock_.owns_lock()) unlock();
  }

  pool_core* operator->() const noexcept { return &pool; }

  void lock() noexcept;
  void unlock() noexcept;

  /// Has `sleeper` look at the pool again. The system call waits for unlock(), where it can.
  void rouse(worker& sleeper) noexcept;
  void rouse_all() noexcept;

  /// Lets go of the lock until announce(), or until the deadline. May return early.
  void wait(time_point real_deadline);
  void announce() const noexcept {
    if (pool.watchers != 0) pool.changed.notify_all();
  }

  /// Changes a worker's duty, and publishes.
  void assign(worker& member, duty next) noexcept;
  void advance_to(run_state next) noexcept;
  /// Brings what the fast paths read up to date with the state under the lock.
  void publish() noexcept;

  /// Waiting tasks and handlers, fenced as `signal` describes.
  [[nodiscard]] std::size_t backlog() const noexcept {
    return pool.tasks->synced_size() + pool.handlers.synced_size();
  }
  /// Whether the lanes' sizes, if read after this, agree with the number of idle workers.
  [[nodiscard]] bool steady() const noexcept;

  pool_core& pool;

 private:
  std::unique_lock<mutex> lock_;
  worker* to_rouse_ = nullptr;
};

/// A gap in a `pool_lock`, for user code.
class unlocked {
 public:
  explicit unlocked(pool_lock& lock) noexcept : lock_(lock) { lock.unlock(); }
  unlocked(const unlocked&) = delete;
  unlocked& operator=(const unlocked&) = delete;
  ~unlocked() { lock_.lock(); }

 private:
  pool_lock& lock_;
};

/// How far `size` is above `limit`.
constexpr std::size_t excess(std::size_t size, std::size_t limit) noexcept {
  return size > limit ? size - limit : 0;
}

}  // namespace millrace::detail
