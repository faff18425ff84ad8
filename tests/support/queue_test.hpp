#pragma once

#include "support/async_calls.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"
#include "support/test_group.hpp"

#include <atomic>
#include <stdexcept>
#include <vector>

namespace millrace::test {

inline std::vector<queue_kind> every_queue() {
  std::vector<queue_kind> kinds = queue_kinds();
  kinds.push_back({"fair", [] { return queues::fair(); }});
  return kinds;
}

/// A test that runs on each kind of queue.
class queue_test : public pool_test, public testing::WithParamInterface<queue_kind> {
 protected:
  pool_options on_queue(pool_options options = {}) {
    options.queue = GetParam().make();
    return wired(std::move(options));
  }
};

/// A gate at which one task with these options is already waiting.
class holder : public gate {
 public:
  template <class Target>
  holder(Target& target, task_options options) {
    target.execute(std::move(options), waiter());
    if (!await_arrivals()) throw std::runtime_error("no worker took the blocking task");
  }
};

/// Counts the threads inside, and keeps the most there have been.
class overlap {
 public:
  void enter() {
    const int now = ++inside_;
    for (int seen = most_; seen < now && !most_.compare_exchange_weak(seen, now);) {
    }
  }
  void leave() { --inside_; }
  [[nodiscard]] int most() const { return most_; }

 private:
  std::atomic<int> inside_{0}, most_{0};
};

inline task with(task_options options, task work) {
  return detail::with_options(std::move(work), std::move(options));
}

}  // namespace millrace::test
