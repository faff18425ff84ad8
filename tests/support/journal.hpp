#pragma once

#include "support/eventually.hpp"

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::test {

/// A list that several threads append to. Declare it before the pool, so that it outlives the workers.
template <class T>
class journal {
 public:
  void add(T entry) {
    const std::lock_guard lock(mutex_);
    entries_.push_back(std::move(entry));
  }

  /// A function that adds `entry`.
  [[nodiscard]] auto adder(T entry) {
    return [this, entry = std::move(entry)] { add(entry); };
  }

  [[nodiscard]] std::vector<T> entries() const {
    const std::lock_guard lock(mutex_);
    return entries_;
  }

  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

  /// False if there are fewer than `count` entries after `patience`.
  [[nodiscard]] bool await_size(std::size_t count) const {
    return eventually([&] { return size() >= count; });
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> entries_;
};

}  // namespace millrace::test
