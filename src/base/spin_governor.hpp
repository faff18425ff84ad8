#pragma once

#include "base/os/os.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>

namespace millrace::detail {

/// Lets a thread spin before it sleeps only while spinning pays. Each failed spin doubles the number of waits
/// that skip spinning, so spinning costs next to nothing under light load, on one core or on a busy machine.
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
  // Longer than a thread's wake-up, or two threads that sleep in turn would never find that spinning pays.
  static constexpr std::chrono::microseconds longest_spin{25};
  static constexpr unsigned highest_penalty = 255;

  unsigned penalty_ = 0;
  unsigned waits_to_skip_ = 0;
};

}  // namespace millrace::detail
