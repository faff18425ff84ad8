#pragma once

#include "os/os.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>

namespace millrace::detail {

/// Lets a thread spin before it sleeps only while spinning pays. Each spin in vain doubles the number of
/// waits that go without one, so light load, one core and a busy machine cost next to nothing.
class spin_governor {
 public:
  bool allows_spin() noexcept {
    if (waits_to_skip_ == 0) return true;
    --waits_to_skip_;
    return false;
  }

  /// Returns whether `done` became true.
  bool spin(std::predicate auto done) noexcept {
    const time_point give_up = os::now() + longest_spin;
    do {
      for (int poll = 0; poll < (controlled ? 1 : 16); ++poll) {
        if (done()) {
          penalty_ = 0;
          return true;
        }
        cpu_relax(2);
      }
    } while (!controlled && os::now() < give_up);
    penalty_ = std::min((2 * penalty_) + 1, highest_penalty);
    waits_to_skip_ = penalty_;
    return false;
  }

 private:
  // Long enough to outlast the other side's wake-up, or two sleepers would never find out that they could
  // spin.
  static constexpr std::chrono::microseconds longest_spin{25};
  static constexpr unsigned highest_penalty = 255;

  unsigned penalty_ = 0;
  unsigned waits_to_skip_ = 0;
};

}  // namespace millrace::detail
