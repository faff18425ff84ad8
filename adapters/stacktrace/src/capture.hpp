#pragma once

// Getting the addresses of another thread's calls, by a signal.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace millrace::detail {

inline constexpr std::size_t capture_depth = 256;

/// Installs the handler, and unblocks the signal on this thread. Throws `std::invalid_argument` if the signal
/// has another handler.
void claim_signal(int signal);

/// An address inside each of the thread's calls, innermost first. Empty if it is throwing, or is late.
std::vector<std::uintptr_t> capture_stack(int thread, int signal, std::chrono::milliseconds timeout);

}  // namespace millrace::detail
