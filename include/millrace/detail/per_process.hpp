#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace millrace::detail {

/// How many calls of fork() lie between this process and the one that made the first pool.
std::uint32_t process_depth() noexcept;

/// The process's own `T`, made on first need and never destroyed. A forked child gets a new one, since the
/// parent's has lost its threads and may be locked.
template <class T>
T& per_process() {
  struct instance {
    const std::uint32_t depth = process_depth();
    const instance* parents = nullptr;  // Keeps it in sight of a leak checker.
    T value;
  };
  static constinit std::atomic<instance*> latest{nullptr};
  instance* seen = latest.load();
  if (seen != nullptr && seen->depth == process_depth()) return seen->value;
  auto made = std::make_unique<instance>();
  made->parents = seen;
  return (latest.compare_exchange_strong(seen, made.get()) ? made.release() : seen)->value;
}

}  // namespace millrace::detail
