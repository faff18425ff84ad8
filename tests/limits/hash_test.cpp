#include "limits/limit_table.hpp"

#include <gtest/gtest.h>
#include <cstdlib>
#include <string>

namespace millrace::detail {
namespace {

#if defined(GTEST_HAS_DEATH_TEST) && !defined(_WIN32)
// NOLINTBEGIN(concurrency-mt-unsafe): no other thread uses the environment.
TEST(NameHash, DiffersFromProcessToProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // The child starts afresh, and runs this test again.
  const std::string own = std::to_string(hashed("alice").hash);
  setenv("MILLRACE_TEST_FIRST_HASH", own.c_str(), 0);
  const bool is_first = own == std::getenv("MILLRACE_TEST_FIRST_HASH");
  EXPECT_EXIT(std::_Exit(is_first ? 1 : 0), testing::ExitedWithCode(0), "");
}
// NOLINTEND(concurrency-mt-unsafe)
#endif

}  // namespace
}  // namespace millrace::detail
