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

/// The part of a pool that an operator uses. Every pool is one. Thread-safe, and it answers while every
/// worker is stuck.
class pool_control {
 public:
  /// Another handle on the same pool. Moving copies too, so that a pool never loses its state.
  pool_control(const pool_control& other) noexcept : core_(other.core_) {}
  /// Throws `std::logic_error` if this is a pool, and not a handle on one.
  pool_control& operator=(const pool_control& other);
  ~pool_control() = default;

  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] pool_config config() const;
  [[nodiscard]] pool_stats stats() const;
  [[nodiscard]] pool_timing timing() const;
  /// By name, and then the others as one. Empty unless the queue is `queues::fair()`.
  [[nodiscard]] std::vector<tenant_stats> tenants() const;
  /// The latest 16 that an error has ended, then up to 100 others: those that are failing, and the oldest.
  [[nodiscard]] std::vector<periodic_snapshot> periodic_tasks() const;
  [[nodiscard]] pool_dump dump(dump_options options = {}) const;

  /// All or nothing: a bad value throws `std::invalid_argument` naming the field. Lowering a limit drops
  /// nothing. Raising `core_threads` starts workers for the backlog; raising `max_threads` starts none.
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

/// Refers to a pool that another thread may destroy at any time.
class weak_pool {
 public:
  weak_pool() noexcept = default;
  weak_pool(const pool_control& pool) noexcept : core_(pool.core_) {}

  /// Empty once the pool is destroyed. The result stays safe to use if that happens later.
  [[nodiscard]] std::optional<pool_control> lock() const noexcept;

 private:
  std::weak_ptr<detail::pool_core> core_;
};

}  // namespace millrace
