#pragma once

// The plain values from which the functions of this directory decide. None of them touches a pool.

#include <millrace/options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

/// What a worker is doing, as the scheduler sees it. is_idle() and is_asleep() depend on the order.
/// A worker goes from `vacant` through `starting` to `running` or `preparing`. It then moves between
/// `running` and the idle states as idle_step() decides, and leaves through `exiting`.
enum class worker_status : std::uint8_t {
  vacant,     ///< No thread.
  starting,   ///< Counts against `max_threads`, but its thread may yet fail to start.
  exiting,    ///< No longer counts against `max_threads`.
  auxiliary,  ///< Runs a feature's own loop, and does not count against `max_threads`.
  running,
  // The rest are idle.
  preparing,  ///< Will look for work without a wake-up, but perhaps not soon: it may be in user code.
  searching,  ///< Will look for work at once.
  // The rest are asleep.
  standby,  ///< Wakes by itself after a short time.
  polling,  ///< Waits in the I/O driver.
  parked
};

constexpr bool is_idle(worker_status status) noexcept { return status >= worker_status::preparing; }
constexpr bool is_asleep(worker_status status) noexcept { return status >= worker_status::standby; }

/// How far `size` is above `limit`.
constexpr std::size_t excess(std::size_t size, std::size_t limit) noexcept {
  return size > limit ? size - limit : 0;
}

/// How many workers have each status.
class worker_counts {
 public:
  constexpr std::size_t& operator[](worker_status status) noexcept {
    return counts_[static_cast<std::size_t>(status)];
  }
  constexpr std::size_t operator[](worker_status status) const noexcept {
    return counts_[static_cast<std::size_t>(status)];
  }

  [[nodiscard]] constexpr std::size_t asleep() const noexcept {
    return (*this)[worker_status::standby] + (*this)[worker_status::polling] + (*this)[worker_status::parked];
  }
  /// The idle workers that can be made to act at once.
  [[nodiscard]] constexpr std::size_t responsive() const noexcept {
    return asleep() + (*this)[worker_status::searching];
  }
  [[nodiscard]] constexpr std::size_t idle() const noexcept {
    return responsive() + (*this)[worker_status::preparing];
  }
  [[nodiscard]] constexpr std::size_t live() const noexcept {
    return idle() + (*this)[worker_status::running];
  }
  /// What `core_threads` and `max_threads` bound.
  [[nodiscard]] constexpr std::size_t counted() const noexcept {
    return live() + (*this)[worker_status::starting];
  }
  [[nodiscard]] constexpr std::size_t threads() const noexcept {
    return counted() + (*this)[worker_status::exiting] + (*this)[worker_status::auxiliary];
  }

 private:
  std::array<std::size_t, static_cast<std::size_t>(worker_status::parked) + 1> counts_{};
};

struct pool_limits {
  std::size_t core_threads = 0;
  std::size_t max_threads = 1;
  std::size_t queue_capacity = 0;
  growth grow = growth::queue_first;
  bool has_controller = false;  ///< A feature watches the backlog, and adds workers for it.
};

/// Whether a full queue is no reason to grow for work that can wait, because the controller will see it.
constexpr bool leaves_growth_to_controller(const pool_limits& limits) noexcept {
  return limits.has_controller && limits.queue_capacity != handoff;
}

/// The work that waits for a worker. `tasks` includes the reservations for tasks on their way in.
struct backlog {
  std::size_t tasks = 0;
  std::size_t handlers = 0;

  [[nodiscard]] constexpr std::size_t total() const noexcept { return tasks + handlers; }
};

}  // namespace millrace::detail
