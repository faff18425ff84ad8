#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/stats.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

namespace millrace::detail {

/// A pool's run state, and the callbacks that wait for its termination. Not thread-safe.
class life_cycle {
 public:
  using callbacks = std::map<std::uint64_t, std::shared_ptr<completion_callback>>;  // By ticket.

  [[nodiscard]] run_state state() const noexcept { return state_; }
  void advance_to(run_state next) noexcept {
    state_ = std::max(state_, next);
    was_stopped_ = was_stopped_ || next == run_state::stop;
  }
  /// Whether stop() was called, even after the pool had terminated.
  [[nodiscard]] bool was_stopped() const noexcept { return was_stopped_; }

  /// A shutdown call delays termination until it has finished dropping tasks.
  [[nodiscard]] bool in_shutdown_call() const noexcept { return shutdown_calls_ != 0; }
  void begin_shutdown_call() noexcept { ++shutdown_calls_; }
  void end_shutdown_call() noexcept { --shutdown_calls_; }

  [[nodiscard]] bool destroying() const noexcept { return destroying_; }
  /// Returns false if destruction had already begun.
  bool begin_destruction() noexcept { return !std::exchange(destroying_, true); }

  std::uint64_t add_callback(const std::shared_ptr<completion_callback>& terminated) {
    callbacks_.emplace(++tickets_, terminated);
    return tickets_;
  }
  callbacks::node_type take_callback(std::uint64_t ticket) noexcept { return callbacks_.extract(ticket); }
  callbacks take_callbacks() noexcept { return std::exchange(callbacks_, {}); }

 private:
  run_state state_ = run_state::running;
  std::size_t shutdown_calls_ = 0;
  bool was_stopped_ = false;
  bool destroying_ = false;
  callbacks callbacks_;
  std::uint64_t tickets_ = 0;
};

}  // namespace millrace::detail
