#pragma once

// A machine whose threads, memory and time a seed decides. Only machine.cpp sees Relacy, which is behind it.
// One thread runs at a time and gives way only inside these calls, so a test's own notes need no lock.

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>

namespace millrace::simulation {

using location = std::source_location;
using instant = std::chrono::steady_clock::time_point;
using wall_instant = std::chrono::system_clock::time_point;

// Runs.

struct failure {
  std::uint64_t seed;
  std::string what;
};

/// Calls `body` on a fresh machine for each seed, until one fails. `trace` prints that one's every step.
std::optional<failure> explore(void (*body)(), std::uint64_t first_seed, std::uint64_t count, bool trace);

/// That of the run in progress, or zero.
std::uint64_t current_seed() noexcept;
/// Differs for every run of this process.
std::uint64_t run_number() noexcept;

/// Has `action` called once the body of this run has returned and its threads have ended.
void at_end_of_run(void (*action)()) noexcept;

/// Ends the run, and does not return. `what` is copied.
void fail(const char* what, location where = location::current()) noexcept;

/// A number below `limit`.
unsigned choose(unsigned limit) noexcept;

// Threads.

/// In one run. None is used twice, since it would remember what its last body saw.
inline constexpr std::size_t most_threads = 14;

/// While it is set, a pool's fallback poller ends as soon as it starts.
inline bool without_fallback_poller = false;

std::size_t start_thread(void (*body)(void*), void* argument) noexcept;
void join_thread(std::size_t index) noexcept;
std::size_t thread_index() noexcept;

/// Another thread may run here.
void step() noexcept;
/// This thread is spinning, so another must run before long.
void yield() noexcept;

/// A wait of up to this long is a pause in a thread's work, such as the standby's period, and not a rest.
inline constexpr std::chrono::milliseconds brief_wait{10};
/// Yields, and lets that much time pass.
void nap() noexcept;

/// Blocks until a wake for `address`, until the deadline, or for no reason. Orders no memory.
void block(const void* address, instant deadline, location where = location::current()) noexcept;
/// The same until set_wall() reaches the deadline.
void block(const void* address, wall_instant deadline, location where = location::current()) noexcept;
void wake_one(const void* address, location where = location::current()) noexcept;
void wake_all(const void* address, location where = location::current()) noexcept;

/// Blocks until no other thread can run, short of a long timeout. Orders no memory.
void await_rest() noexcept;
/// How many threads are blocked with a deadline.
std::size_t timed_waits() noexcept;

/// Moves only in a nap, or when a wait times out, which one may do at any step.
instant now() noexcept;
/// Moves only by set_wall(), so that no timeout hides a thread that sleeps until the wrong time.
wall_instant wall_now() noexcept;
void set_wall(wall_instant time, location where = location::current()) noexcept;

// Memory.

/// Room for an object of Relacy's. It is wiped afterwards, so that a late use fails the run.
struct storage {
  storage() = default;
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;

  alignas(std::uint64_t) mutable std::array<std::byte, 56> bytes;
};

/// An atomic whose loads may be as stale as their order allows.
class word {
 public:
  word(std::uint64_t value, location where) noexcept;
  ~word();

  [[nodiscard]] std::uint64_t load(std::memory_order order, location where) const noexcept;
  void store(std::uint64_t value, std::memory_order order, location where) noexcept;
  std::uint64_t exchange(std::uint64_t value, std::memory_order order, location where) noexcept;
  std::uint64_t fetch_add(std::uint64_t value, std::memory_order order, location where) noexcept;
  std::uint64_t fetch_or(std::uint64_t value, std::memory_order order, location where) noexcept;
  bool compare_exchange(bool weak, std::uint64_t& expected, std::uint64_t value, std::memory_order success,
                        std::memory_order failure, location where) noexcept;
  /// The last value stored, as the kernel would read it.
  [[nodiscard]] std::uint64_t latest() const noexcept;

 private:
  storage storage_;
};

/// Fails the run if a write and another access are unordered. Destroying it is a write.
class race_probe {
 public:
  race_probe() noexcept;
  ~race_probe();

  void read(location where = location::current()) const noexcept;
  void write(location where = location::current()) noexcept;

 private:
  storage storage_;
};

class mutex {
 public:
  mutex() noexcept;
  ~mutex();

  void lock(location where = location::current()) noexcept;
  bool try_lock(location where = location::current()) noexcept;
  void unlock(location where = location::current()) noexcept;

 private:
  storage storage_;
};

/// By this thread.
unsigned mutexes_held() noexcept;

}  // namespace millrace::simulation
