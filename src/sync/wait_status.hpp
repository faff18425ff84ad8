#pragma once

#include "os/os.hpp"

#include <atomic>
#include <concepts>
#include <cstdint>

namespace millrace::detail {

/// Shows whether a thread is blocked inside the library, and lets an exiting process keep it there. It orders
/// nothing, so it is hidden from a controlled scheduler.
class wait_status {
 public:
  /// The calling thread's, if it is a worker or a completion thread.
  static wait_status*& own() noexcept { return per_thread<wait_status*>(); }

  /// While it lives, the thread's timed waits are only the steps of one that has no timeout; or, with
  /// `false`, they are its own again.
  class polling {
   public:
    explicit polling(bool on = true) noexcept : outer_(own() != nullptr && own()->polling_.exchange(on)) {}
    polling(const polling&) = delete;
    polling& operator=(const polling&) = delete;
    ~polling() {
      if (own() != nullptr) own()->polling_.store(outer_);
    }

   private:
    bool outer_;
  };

  /// Calls `wait`. False if the thread must then release its locks and call sleep_for_good().
  [[nodiscard]] static bool during(time_point real_deadline, std::invocable auto wait) {
    wait_status* status = own();
    if (status != nullptr) {
      status->until_.store(real_deadline, relaxed);
      if (status->state_.exchange(state::blocked, relaxed) == state::kept) return false;
    }
    wait();
    return status == nullptr || status->state_.exchange(state::active, relaxed) != state::kept;
  }

  [[noreturn]] static void sleep_for_good() noexcept {
    for (atomic<std::uint32_t> word{0};;) os::wait_on(word, 0, never);
  }

  /// In a wait that will not have timed out by then.
  [[nodiscard]] bool blocked_past(time_point real_time) const noexcept {
    return polling_.load() || (state_.load(relaxed) != state::active && until_.load(relaxed) > real_time);
  }
  /// If it is blocked, it never goes on.
  void keep_blocked() const noexcept {
    if (polling_.load()) return state_.store(state::kept, relaxed);
    state expected = state::blocked;
    state_.compare_exchange_strong(expected, state::kept, relaxed);
  }

 private:
  enum class state : std::uint8_t { active, blocked, kept };
  mutable std::atomic<state> state_{state::active};
  std::atomic<time_point> until_{never};
  std::atomic<bool> polling_{false};
};

}  // namespace millrace::detail
