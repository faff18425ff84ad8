#pragma once

#include <millrace/detail/sync.hpp>

#include <cstdint>

namespace millrace::detail {

/// Whether a pool may yet need its I/O thread. Thread-safe.
///
/// Asio does not announce a new I/O object, but each operation starts outstanding work. So from when the user
/// could have made an I/O object until the thread runs, each start of outstanding work checks for one.
class io_demand {
 public:
  void expose() noexcept { advance_to(exposed); }
  void mark_started() noexcept { advance_to(started); }
  void mark_shared() noexcept { advance_to(shared); }

  [[nodiscard]] bool is_undecided() const noexcept { return stage_.load(relaxed) == exposed; }
  [[nodiscard]] bool is_started() const noexcept { return stage_.load() >= started; }
  [[nodiscard]] bool is_shared() const noexcept { return stage_.load() == shared; }

  /// Counts a check that found nothing. Returns true once checking has cost more than a sleeping thread.
  bool give_up_looking() noexcept {
    constexpr std::uint32_t most_looks = 20'000;
    return looks_.fetch_add(1, relaxed) >= most_looks;
  }

  /// Returns true the first time.
  bool note_failed_start() noexcept { return !start_failed_.exchange(true, relaxed); }

 private:
  static constexpr int hidden = 0, exposed = 1, started = 2, shared = 3;

  // Whoever uses an I/O object has synchronised with its maker, and so sees `exposed` even in a relaxed load.
  void advance_to(int stage) noexcept {
    for (int seen = stage_.load(relaxed); seen < stage && !stage_.compare_exchange_weak(seen, stage);) {
    }
  }

  atomic<int> stage_{hidden};
  atomic<std::uint32_t> looks_{0};
  atomic<bool> start_failed_{false};
};

}  // namespace millrace::detail
