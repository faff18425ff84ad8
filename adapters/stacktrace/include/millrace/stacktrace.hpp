#pragma once

#include <millrace/dump.hpp>

#include <chrono>
#include <csignal>
#include <cstddef>

namespace millrace {

/// How `read_stacks()` interrupts a thread, and how much of its stack it keeps.
struct stack_options {
  /// Makes a thread record its stack. One of SIGURG, SIGUSR1, SIGUSR2 and the real-time signals.
  int signal = SIGURG;
  /// How long to wait for each thread; positive. One that has not answered by then has no frames.
  std::chrono::milliseconds timeout{250};
  /// How many of the innermost frames to keep, from 1 to 256. A pool shows at most 64.
  std::size_t max_frames = 32;
};

/// Returns a reader for `pool_options::stacks`. Handles the signal for the rest of the process's life, and
/// unblocks it on this thread, whose mask the workers of a pool that it creates will have.
///
/// Throws `std::invalid_argument` if an option is out of range, or the program already handles the signal.
/// The reader is thread-safe.
[[nodiscard]] stack_reader read_stacks(stack_options options = {});

}  // namespace millrace
