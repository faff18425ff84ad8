#pragma once

#include "core/scheduler/scheduler.hpp"
#include "io/fallback_policy.hpp"
#include "io/reactor.hpp"

#include <chrono>
#include <cstdint>

namespace millrace::detail {

enum class fallback_action : std::uint8_t { sleep, wait_for_io, run_handlers, leave };

struct fallback_plan {
  fallback_action action;
  time_point real_deadline = never;  ///< For `sleep`.
};

/// Decides what the two threads do that stand in for busy workers: the I/O thread, and the *runner*, which is
/// the caller of `run()`. Guarded by the pool's lock, unless a function says otherwise.
class fallback_state final : public scheduler_hook {
 public:
  fallback_state(const reactor& io, parker& io_thread, worker& runner) noexcept
      : io_(io), io_thread_sleeper_(io_thread), runner_thread_(runner) {}

  /// See keeps_io_in_order(). Needs no lock.
  [[nodiscard]] bool polls_in_order() const noexcept { return polls_in_order_.load(); }

  fallback_plan next_io_thread_step(scheduler& state) noexcept;
  /// Whether the I/O thread has left the reactor for good, if the pool has been stopped.
  [[nodiscard]] bool io_thread_has_stopped(const scheduler& state) const noexcept {
    return !state.life().was_stopped() || io_thread_.status == fallback_status::off;
  }

  /// Returns false if there is a runner already.
  bool runner_arrived(scheduler& state) noexcept;
  void runner_left() noexcept;
  fallback_plan next_runner_step(scheduler& state) noexcept;
  [[nodiscard]] bool has_runner() const noexcept { return runner_.present; }
  [[nodiscard]] bool runner_is_off() const noexcept { return runner_.status == fallback_status::off; }
  /// Returns null unless the runner is running handlers.
  [[nodiscard]] const worker* busy_runner() const noexcept {
    return runner_busy_ ? &runner_thread_ : nullptr;
  }

 private:
  struct fallback {
    bool present = false;
    fallback_status status = fallback_status::off;  // Only the thread itself sets `off`, outside the reactor.
    std::chrono::milliseconds period{1};
    time_point period_ends{};
    std::uint64_t service_seen = 0;
  };

  void before_signals(scheduler& state) noexcept override;
  [[nodiscard]] signal_bits signals(const scheduler& state) const noexcept override;
  [[nodiscard]] pending_work pending(const scheduler& /*state*/) const noexcept override {
    return {.is_running = runner_busy_};
  }

  [[nodiscard]] bool needs_order(const scheduler& state) const noexcept;
  [[nodiscard]] fallback_view view_for_io_thread(const scheduler& state) const noexcept;
  [[nodiscard]] std::uint64_t service_by_others(const scheduler& state,
                                                const fallback& thread) const noexcept;
  void begin_period(const scheduler& state, fallback& thread,
                    std::chrono::milliseconds length) const noexcept;
  bool must_wake(const scheduler& state, fallback& thread, const fallback_view& view) const noexcept;
  fallback_plan step(const scheduler& state, fallback& thread, fallback_view view) const noexcept;

  const reactor& io_;
  parker& io_thread_sleeper_;
  worker& runner_thread_;
  fallback io_thread_, runner_;
  bool runner_busy_ = false;
  alignas(line_size) atomic<bool> polls_in_order_{true};
};

}  // namespace millrace::detail
