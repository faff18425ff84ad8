#pragma once

#include "support/answer.hpp"
#include "support/counters.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/journal.hpp"
#include "support/mentions.hpp"
#include "support/nothing.hpp"
#include "support/recording_observer.hpp"
#include "support/test_pool.hpp"
#include "support/uncaught_log.hpp"

#include <millrace/clock.hpp>
#include <millrace/options.hpp>
#include <millrace/this_task.hpp>

#include <gtest/gtest.h>
#include <chrono>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {

using namespace std::chrono_literals;
using boost::system::error_code;
using numbers = std::vector<int>;
using strings = std::vector<std::string>;

inline int fail() { throw std::runtime_error("boom"); }

inline numbers count_to(int end) {
  numbers all(static_cast<std::size_t>(end));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Announces itself in `started`, then runs until it is asked to stop.
inline auto until_stopped(journal<int>& started) {
  return [&started] {
    started.add(0);
    return eventually([] { return this_task::stop_token().stop_requested(); });
  };
}

/// The value of `result`, or an exception in place of a hang.
template <class T>
T value_of(future<T>& result) {
  if (!result.wait_for(patience)) throw std::runtime_error("the future never became ready");
  return result.get();
}

template <class T>
T value_of(future<T>&& result) {
  return value_of(result);
}

/// What the test of a pool needs to outlive that pool.
class pool_test : public testing::Test {
 protected:
  /// `options` on the manual clock, with one worker unless they say otherwise.
  pool_options wired(pool_options options = {}) {
    if (!options.core_threads) options.core_threads = 1;
    options.clock = clock;
    options.on_uncaught = uncaught.handler();
    options.observers.push_back(hooks);
    return options;
  }

  /// Moves the clock, and waits until all that is due has run.
  void advance(test_pool& pool, any_duration step) {
    clock->advance(step);
    if (!pool.wait_idle(patience)) throw std::runtime_error("the pool never became idle");
  }

  /// The reasons given to `on_dropped`, once there are `count`.
  [[nodiscard]] std::vector<error_code> drop_reasons(std::size_t count) const {
    EXPECT_TRUE(eventually([&] { return hooks->count(hook::dropped) >= count; }));
    std::vector<error_code> reasons;
    for (const hook_call& call : hooks->calls(hook::dropped)) reasons.push_back(call.reason);
    return reasons;
  }

  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  std::shared_ptr<recording_observer> hooks = std::make_shared<recording_observer>();
  std::shared_ptr<int> capture = std::make_shared<int>();  ///< Its use count shows who still holds a copy.
  uncaught_log uncaught;
  journal<int> ran;
};

}  // namespace millrace::test
