#pragma once

#include "base/prefetch.hpp"

#include <millrace/task.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

namespace millrace::detail {

/// Room for one task, which moves in and out as bytes. Taking it writes nothing, so that the consumer only
/// ever reads the producer's cache lines.
class slot {
 public:
  void put(task& work) noexcept {
    probe_.write();
    ::new (bytes_.data()) task(std::move(work));
  }
  /// `out` must be empty. The slot is raw storage afterwards.
  void take(task& out) const noexcept {
    probe_.read();
    std::memcpy(static_cast<void*>(&out), bytes_.data(), sizeof(task));
  }
  /// Prefetches the cache line from the consumer that read it last, so that the next lock does not stall.
  void prepare_for_put() const noexcept { prefetch_line(&bytes_); }
  [[nodiscard]] task& peek() noexcept {
    probe_.read();
    return *std::launder(reinterpret_cast<task*>(bytes_.data()));
  }

 private:
  alignas(task) std::array<std::byte, sizeof(task)> bytes_;
  [[no_unique_address]] race_probe probe_;
};

struct block {
  block* next = nullptr;
  slot* begin = nullptr;
  slot* end = nullptr;
  bool large = false;
};

/// Supplies a queue's blocks, and keeps enough spent ones to allocate nothing in the steady state.
///
/// A long backlog gets large blocks straight from the system, which takes them back after the burst as the
/// heap would not. Thread-safe.
class block_store {
 public:
  block_store() = default;
  block_store(const block_store&) = delete;
  block_store& operator=(const block_store&) = delete;
  ~block_store();

  /// Returns a spare block of the size that suits `backlog`, or null.
  block* take_spare(std::size_t backlog) noexcept;
  /// Allocates, so the caller must hold no lock.
  static block* make(std::size_t backlog);
  /// Takes `chain` and the blocks that follow it.
  void give(block* chain) noexcept;
  /// Returns the large spares to the system.
  void trim() noexcept;

 private:
  struct spares {
    block* first = nullptr;
    std::size_t count = 0;
  };

  spin_lock guard_;  // Guards all below.
  spares small_, large_;
};

}  // namespace millrace::detail
