#pragma once

// When a pool gains a worker, and how a worker's thread begins and ends.

#include "pool_lock.hpp"

#include <millrace/task.hpp>

#include <memory>

namespace millrace::detail {

struct launch;

/// A new worker, live and busy, whose thread waits to hear of its first task. Destroying this lets it go on
/// without one.
class recruit {
 public:
  recruit() noexcept = default;
  explicit recruit(std::shared_ptr<launch> start) noexcept : launch_(std::move(start)) {}
  recruit(recruit&&) noexcept = default;
  recruit& operator=(recruit&&) = delete;
  ~recruit() { begin({}); }

  explicit operator bool() const noexcept { return launch_ != nullptr; }
  [[nodiscard]] worker& member() const noexcept;
  void begin(task first) noexcept;

 private:
  std::shared_ptr<launch> launch_;
};

/// Whether a failed start that leaves work without a worker goes to `on_uncaught`.
enum class on_stranding : bool { keep_quiet, report };

// All of these let go of the lock meanwhile.

/// Starts a worker, for which `max_threads` has room. Empty on failure.
recruit hire(pool_lock& lock, on_stranding stranding = on_stranding::report) noexcept;
/// The same, for a worker that is idle from the start.
bool hire_idle(pool_lock& lock, on_stranding stranding = on_stranding::report) noexcept;

/// Waits while the pool's only workers are being started by other threads. Work queued behind them would be
/// stranded if they fail, and starting another would pass the core size for nothing.
void await_first_worker(pool_lock& lock) noexcept;

/// Starts one worker if the work that waits calls for it.
void hire_for_backlog(pool_lock& lock) noexcept;
void hire_core_for_backlog(pool_lock& lock) noexcept;

/// Whether work waits in a pool that has no worker and is starting none.
bool stranded(pool_lock& lock) noexcept;

}  // namespace millrace::detail
