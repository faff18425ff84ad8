#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace millrace::test {

/// Stands in for std::latch, which can lose its wake-up with MinGW's GCC 12.
class latch {
 public:
  explicit latch(std::size_t count) : count_(count) {}

  void count_down() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) opened_.notify_all();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    opened_.wait(lock, [this] { return count_ == 0; });
  }

  void arrive_and_wait() {
    count_down();
    wait();
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  std::size_t count_;
};

}  // namespace millrace::test
