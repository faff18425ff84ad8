// What waiting for a wall time costs, as the kernel counts it, and what becomes of it in fork() and exit().

#include "support/in_child.hpp"
#include "time/calendar_test.hpp"

#include <sys/wait.h>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

namespace millrace::test {
namespace {

/// The kernel's counts of context switches, for each thread of the pool named "night".
std::map<std::string, std::string> switches_by_thread() {
  std::map<std::string, std::string> counts;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    if (!name.starts_with("night-")) continue;
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.find("ctxt_switches") != std::string::npos) counts[name] += line;
    }
  }
  return counts;
}

auto open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

wall_time in_an_hour() { return std::chrono::system_clock::now() + 1h; }

TEST(WallThread, StartsOnFirstNeedCausesNoWakeUpsAndEndsWithThePool) {
  const auto descriptors = open_descriptors();
  {
    scheduled_test_pool pool({.name = "night", .core_threads = 1});
    value_of(pool.schedule(1ms, nothing));
    EXPECT_EQ(switches_by_thread().size(), 1U);
    pool.schedule(in_an_hour(), nothing);
    pool.schedule_by([](wall_time after) { return after + 24h; }, nothing);
    ASSERT_TRUE(eventually([] { return switches_by_thread().contains("night-wall"); }));
    EXPECT_TRUE(eventually([] {
      const auto before = switches_by_thread();
      std::this_thread::sleep_for(1500ms);  // Longer than the portable layer sleeps.
      return switches_by_thread() == before;
    }));
    EXPECT_EQ(open_descriptors(), descriptors);
  }
  EXPECT_TRUE(eventually([] { return switches_by_thread().empty(); }));
}

TEST(WallThread, AForkedChildIsRefusedAndMayDestroyThePool) {
  expect_in_child([] {
    auto pool = std::make_unique<scheduled_test_pool>(pool_options{.core_threads = 1});
    const periodic series = pool->schedule_at_fixed_rate(1h, 1h, nothing);
    pool->schedule(in_an_hour(), nothing);
    if (!pool->wait_idle(patience)) return false;
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      const auto refused = [](auto call) {
        return mentions(message_thrown_by<std::logic_error>(call), "fork");
      };
      const bool all_refused = refused([&] { pool->schedule(in_an_hour(), nothing); }) &&
                               refused([&] { pool->schedule_by(on_the_hour, nothing); }) &&
                               refused([&] { series.set_period(1s); });
      pool->join();
      pool.reset();
      std::_Exit(all_refused ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  });
}

TEST(WallThread, DoesNotHoldUpExit) {
  expect_in_child([] {
    static scheduled_test_pool pool({.core_threads = 1});
    pool.schedule_by(on_the_hour, nothing);
    pool.schedule(std::chrono::system_clock::now() + 10ms, [] { std::exit(0); });
    std::this_thread::sleep_for(patience);
    return false;
  });
}

}  // namespace
}  // namespace millrace::test
