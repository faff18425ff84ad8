#pragma once

#include "support/time_limit.hpp"

#include <gtest/gtest.h>

#include <concepts>
#include <cstdlib>

namespace millrace::test {

/// Expects `scenario` to return true in a process of its own, where a crash or a hang fails only this test.
template <std::predicate Scenario>
void expect_in_child(Scenario scenario, unsigned seconds_until_hung = 60) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [&] {
    limit_process_to(seconds_until_hung);
    std::_Exit(scenario() ? 0 : 1);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "");
}

}  // namespace millrace::test
