#pragma once

#include "support/time_limit.hpp"

#include <gtest/gtest.h>
#include <cstdlib>
#include <functional>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace millrace::test {

#ifndef _WIN32
inline bool holds_after_fork(const std::function<bool()>& scenario) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    std::_Exit(scenario() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}
#endif

/// ThreadSanitizer ends the child of a process with threads if it starts one.
#if defined(__SANITIZE_THREAD__)
inline constexpr bool forked_child_may_start_threads = false;
#elif defined(__has_feature)
inline constexpr bool forked_child_may_start_threads = !__has_feature(thread_sanitizer);
#else
inline constexpr bool forked_child_may_start_threads = true;
#endif

/// For what would crash or hang the tests.
class InChildProcess : public testing::Test {
 protected:
  InChildProcess() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static constexpr unsigned seconds_to_live = 30;

  /// Ends the process with 0 if `scenario` returns true.
  [[noreturn]] static void run(bool (*scenario)()) {
    limit_process_to(seconds_to_live);
    std::_Exit(scenario() ? 0 : 1);
  }
  static void expect_success(bool (*scenario)(), const char* message = "") {
    EXPECT_EXIT(run(scenario), testing::ExitedWithCode(0), message);
  }
  static void expect_abort(bool (*scenario)(), const char* message) { EXPECT_DEATH(run(scenario), message); }
};

}  // namespace millrace::test
