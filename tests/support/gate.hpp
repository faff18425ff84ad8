#pragma once

#include "support/eventually.hpp"

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stdexcept>

namespace millrace::test {

/// Holds threads until it is opened or destroyed. Declare it after the pool, so that a failed assertion frees
/// the workers before the pool's destructor waits for them.
class gate {
 public:
  gate() = default;
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  /// A function that blocks until the gate opens. It ignores stop requests, and may outlive the gate.
  [[nodiscard]] auto waiter() const {
    return [shared = state_] {
      std::unique_lock lock(shared->mutex);
      ++shared->arrivals;
      shared->changed.notify_all();
      shared->changed.wait(lock, [&] { return shared->open; });
    };
  }

  void open() {
    const std::lock_guard lock(state_->mutex);
    state_->open = true;
    state_->changed.notify_all();
  }

  /// How many waiters have been called.
  [[nodiscard]] std::size_t arrivals() const {
    const std::lock_guard lock(state_->mutex);
    return state_->arrivals;
  }

  /// False if fewer than `count` waiters have been called after `patience`.
  [[nodiscard]] bool await_arrivals(std::size_t count = 1) const {
    std::unique_lock lock(state_->mutex);
    return state_->changed.wait_for(lock, patience, [&] { return state_->arrivals >= count; });
  }

 private:
  struct state {
    std::mutex mutex;
    std::condition_variable changed;
    std::size_t arrivals = 0;
    bool open = false;
  };

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

/// A gate at which `workers` tasks of `pool` are already waiting. They count in the pool's statistics.
class blocker : public gate {
 public:
  template <class Pool>
  explicit blocker(Pool& pool, std::size_t workers = 1) {
    for (std::size_t started = 1; started <= workers; ++started) {
      pool.execute(waiter());
      if (!await_arrivals(started)) throw std::runtime_error("no worker took the blocking task");
    }
  }
};

}  // namespace millrace::test
