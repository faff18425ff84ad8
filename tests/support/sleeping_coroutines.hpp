#pragma once

#include "support/asio_harness.hpp"

#include <chrono>

namespace millrace::test {

inline asio::awaitable<int> sleep_until_cancelled(journal<int>& started) {
  started.add(0);
  co_await pause(1h);
  co_return 0;
}

inline auto pausing(journal<int>& started, std::chrono::nanoseconds length) {
  return [&started, length]() -> asio::awaitable<void> {
    started.add(0);
    co_await pause(length);
  };
}

}  // namespace millrace::test
