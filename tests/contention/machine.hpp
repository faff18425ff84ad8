#pragma once

// A machine with a processor for each thread, which counts cache misses. Each thread is a fiber with a clock
// of its own, and the one that is furthest behind runs. Nothing is random, so the counts always repeat.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace millrace::contention {

using instant = std::chrono::steady_clock::time_point;

inline constexpr std::size_t line_size = 128;
/// In one run.
inline constexpr std::size_t most_threads = 192;

/// Calls `body` on a fresh machine, and returns when every thread has ended. Aborts on a deadlock.
void run(std::function<void()> body);
bool running() noexcept;
/// Differs for every run of this process.
std::uint64_t run_number() noexcept;

// Threads and time.

std::size_t start_thread(std::function<void()> body);
void join_thread(std::size_t index) noexcept;
std::size_t thread_index() noexcept;

instant now() noexcept;
/// This thread computes for so long, and touches nothing shared.
void spend(std::chrono::nanoseconds length) noexcept;

/// Blocks until a wake for `address`, or until the deadline.
void block(const void* address, instant deadline) noexcept;
void wake(const void* address, std::size_t most) noexcept;

// Memory. No other thread runs between one of these and the access that follows it.

void read(const void* address) noexcept;
void write(const void* address) noexcept;

struct traffic {
  /// Writes to a line that another thread has read or written since this one last wrote it.
  std::uint64_t shared_writes = 0;
  /// Reads of a line that another thread has written since this one last touched it.
  std::uint64_t read_misses = 0;
};

/// Of all threads, so far in this run.
traffic traffic_so_far() noexcept;

}  // namespace millrace::contention
