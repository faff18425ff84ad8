#include "support/child_process.hpp"
#include "support/fallible_threads.hpp"
#include "support/load.hpp"
#include "support/uncaught_log.hpp"

#include <cstdio>
#include <exception>
#include <stdexcept>

namespace millrace::test {
namespace {

using OnThrow = InChildProcess;

bool thrower_was_unwound = false;

void throw_past_a_local() {
  const auto local = on_destruction([] { thrower_was_unwound = true; });
  throw std::runtime_error("thrown");
}

bool start_in_terminating_pool(void (*start)(test_pool&)) {
  std::set_terminate([] {
    static_cast<void>(std::fputs(thrower_was_unwound ? "unwound\n" : "stack intact\n", stderr));
    std::abort();
  });
  test_pool pool({.on_throw = after_throw::terminate});
  start(pool);
  pool.join();
  return true;
}

TEST_F(OnThrow, KeepWorkerReportsAndKeepsTheThread) {
  uncaught_log uncaught;
  fallible_threads threads;
  test_pool pool({.core_threads = 1,
                  .threads = threads.factory(),
                  .on_uncaught = uncaught.handler(),
                  .on_throw = after_throw::keep_worker});
  pool.execute(throw_past_a_local);
  pool.post(throw_past_a_local);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(uncaught.size(), 2U);
  EXPECT_EQ(threads.started(), 1U);
}

TEST_F(OnThrow, TerminateLeavesTheStackIntact) {
  expect_abort(
      [] { return start_in_terminating_pool([](test_pool& pool) { pool.execute(throw_past_a_local); }); },
      "stack intact");
  expect_abort(
      [] { return start_in_terminating_pool([](test_pool& pool) { pool.post(throw_past_a_local); }); },
      "stack intact");
  expect_abort(
      [] {
        return start_in_terminating_pool(
            [](test_pool& pool) { pool.execute({.name = "named"}, throw_past_a_local); });
      },
      "stack intact");
}

TEST_F(OnThrow, TerminateSparesAnExceptionThatAFutureTakes) {
  const test_pool pool({.on_throw = after_throw::terminate});
  EXPECT_THROW(pool.submit(throw_past_a_local).get(), std::runtime_error);
}

TEST_F(OnThrow, ABadValueIsNamed) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
  const auto make = [] { const test_pool pool({.on_throw = static_cast<after_throw>(7)}); };
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>(make), "on_throw"));
}

}  // namespace
}  // namespace millrace::test
