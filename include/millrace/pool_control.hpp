#pragma once

#include <millrace/dump.hpp>
#include <millrace/options.hpp>
#include <millrace/stats.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace millrace {

namespace detail {
class pool_core;
struct core_access;
}  // namespace detail

/// Inspects and reconfigures a pool. Every pool is one, and a copy is a handle on that pool.
///
/// Thread-safe, but for assignment, and it answers while every worker is stuck. In a child that was forked
/// after the pool started a thread, the members that read or change the pool's state throw
/// `std::logic_error`.
class pool_control {
 public:
  /// Another handle on the same pool. Moving copies too, so that a pool never loses its state.
  pool_control(const pool_control& other) noexcept : core_(other.core_) {}
  /// Throws `std::logic_error` if this is a pool, and not a handle on one.
  pool_control& operator=(const pool_control& other);
  ~pool_control() = default;

  /// From `pool_options`, or "pool-<k>" if that was empty. It never changes.
  [[nodiscard]] const std::string& name() const noexcept;
  /// A copy of the settings in force, with the effect of every `reconfigure()`.
  [[nodiscard]] pool_config config() const;
  /// The gauges and counters. They are not read at one instant, so they agree only when the pool is at rest.
  [[nodiscard]] pool_stats stats() const;
  /// How long work has waited and run over the pool's life. Empty unless `pool_options::timing` is set.
  [[nodiscard]] pool_timing timing() const;
  /// One entry for each tenant that has a weight, and a last one for all the others together. Empty unless
  /// the queue is `queues::fair()`.
  [[nodiscard]] std::vector<tenant_stats> tenants() const;
  /// The latest 16 periodic tasks that an error ended, then up to 100 live ones, the failing ones first.
  [[nodiscard]] std::vector<periodic_snapshot> periodic_tasks() const;
  /// What runs, what waits, and for what. It takes longer with many coroutines, keys or tenants.
  [[nodiscard]] pool_dump dump(dump_options options = {}) const;

  /// All or nothing: a bad value throws `std::invalid_argument` naming the field. Lowering a limit drops
  /// nothing. Raising `core_threads` starts workers for the backlog. Raising `max_threads` starts none,
  /// unless the pool is adaptive or a worker is inside `this_task::blocking`.
  void reconfigure(pool_update update);

 protected:
  explicit pool_control(std::shared_ptr<detail::pool_core> core, bool is_pool = true) noexcept
      : core_(std::move(core)), is_pool_(is_pool) {}
  [[nodiscard]] detail::pool_core& core() const noexcept { return *core_; }

 private:
  friend class weak_pool;
  friend detail::core_access;
  std::shared_ptr<detail::pool_core> core_;
  bool is_pool_ = false;
};

/// Refers to a pool that another thread may destroy at any time. Thread-safe, but for assignment.
class weak_pool {
 public:
  weak_pool() noexcept = default;
  /// Does not keep `pool` alive.
  weak_pool(const pool_control& pool) noexcept : core_(pool.core_) {}

  /// Empty once the pool is destroyed. The result stays safe to use if that happens later.
  [[nodiscard]] std::optional<pool_control> lock() const noexcept;

 private:
  std::weak_ptr<detail::pool_core> core_;
};

}  // namespace millrace
