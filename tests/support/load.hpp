#pragma once

// Ways to put a small pool under load.

#include "support/counters.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/journal.hpp"
#include "support/mentions.hpp"
#include "support/nothing.hpp"
#include "support/test_pool.hpp"

#include <gtest/gtest.h>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace millrace::test {

using namespace std::chrono_literals;

inline pool_options one_worker(std::size_t capacity = 1024, rejection_policy on_full = rejection::abort()) {
  return {.core_threads = 1, .max_threads = 1, .queue_capacity = capacity, .on_full = std::move(on_full)};
}

/// Offers `function` until it is refused, and returns how often it was not.
template <class F>
std::size_t fill(const test_pool& pool, const F& function) {
  constexpr std::size_t far_too_many = 100'000;
  std::size_t admitted = 0;
  while (admitted < far_too_many && !pool.try_execute(function)) ++admitted;
  return admitted;
}

/// Calls `action(index)` on `count` threads that start together, and waits for them.
inline void in_parallel(std::size_t count, const std::function<void(std::size_t)>& action) {
  std::atomic<std::size_t> arrived = 0;  // No std::latch: MinGW's GCC 12 can lose its wake-up.
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      ++arrived;
      while (arrived < count) std::this_thread::yield();
      action(index);
    });
  }
}

/// A capture that calls `action` when its last copy is destroyed.
inline std::shared_ptr<void> on_destruction(std::function<void()> action) {
  return {nullptr, [action = std::move(action)](void* /*null*/) { action(); }};
}

}  // namespace millrace::test
