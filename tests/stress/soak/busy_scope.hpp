#pragma once

#include "stress/soak/ledger.hpp"

#include <cstddef>

namespace millrace::stress {

/// Counts a thread of the pool against `max_threads`, once however many tasks it runs inside one another.
/// A spare counts only in a pool of one, which never runs two threads at once.
class busy_scope {
 public:
  busy_scope(ledger& book, std::size_t max_threads, bool on_pool) : book_(book), max_threads_(max_threads) {
    if (counted_ == nullptr && on_pool && (max_threads == 1 || !is_on_spare())) enter();
  }
  busy_scope(const busy_scope&) = delete;
  ~busy_scope() {
    if (counted_ == this) leave();
  }

  /// A spare may run while this thread waits.
  template <class F>
  static void not_during(F wait) {
    busy_scope* const paused = counted_;
    if (paused != nullptr) paused->leave();
    wait();
    if (paused != nullptr) paused->enter();
  }

 private:
  static bool is_on_spare() noexcept;

  void enter() {
    counted_ = this;
    book_.require(book_.busy_workers.add() < max_threads_, "too many workers ran at once");
  }

  void leave() {
    counted_ = nullptr;
    book_.busy_workers.subtract();
  }

  static inline thread_local busy_scope* counted_ = nullptr;
  ledger& book_;
  std::size_t max_threads_;
};

}  // namespace millrace::stress
