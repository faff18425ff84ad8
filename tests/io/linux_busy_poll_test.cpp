// Which threads `busy_poll` keeps awake, as the kernel sees them.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"

#include <boost/asio/use_future.hpp>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <thread>

namespace millrace::test {
namespace {

struct kernel_view {
  bool runnable = false;
  std::string sleeps;  ///< How often the thread has blocked.
  bool operator==(const kernel_view&) const = default;
};

/// The threads of the pool named "busy", by name.
std::map<std::string, kernel_view> busy_pools_threads() {
  std::map<std::string, kernel_view> threads;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string name;
    status >> name >> name;
    if (!name.starts_with("busy-")) continue;
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:\tR")) threads[name].runnable = true;
      if (line.starts_with("voluntary_ctxt_switches")) threads[name].sleeps = line;
    }
  }
  return threads;
}

/// Those that did not block during a while.
std::set<std::string> threads_that_stay_awake() {
  auto before = busy_pools_threads();
  std::this_thread::sleep_for(20ms);
  std::set<std::string> names;
  for (const auto& [name, view] : busy_pools_threads()) {
    if (view.runnable && view == before[name]) names.insert(name);
  }
  return names;
}

/// Returns the name of the one thread that stays awake, or nothing if there never is just one.
std::string sole_thread_awake() {
  std::set<std::string> awake;
  return eventually([&] { return (awake = threads_that_stay_awake()).size() == 1; }) ? *awake.begin() : "";
}

bool busy_pool_falls_asleep() {
  return eventually([] {
    const auto before = busy_pools_threads();
    std::this_thread::sleep_for(200ms);
    return !before.empty() && busy_pools_threads() == before &&
           std::ranges::none_of(before, [](const auto& thread) { return thread.second.runnable; });
  });
}

std::string own_thread_name() {
  std::string name;
  std::ifstream("/proc/thread-self/comm") >> name;
  return name;
}

TEST(BusyPoll, OneWorkerStaysAwakeAndTakesTheNextTask) {
  thread_pool_executor pool({.name = "busy", .core_threads = 3, .busy_poll = 1h});
  blocker(pool, 3).open();
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(pool.wait_idle(patience));
    const std::string awake = sole_thread_awake();
    EXPECT_EQ(pool.submit(own_thread_name).get(), awake);
  }
}

TEST(BusyPoll, OneWorkerStaysAwakeForASocket) {
  thread_pool_executor pool({.name = "busy", .core_threads = 3, .busy_poll = 1h});
  blocker(pool, 3).open();
  socket_pair pair(pool);
  for (int round = 0; round < 3; ++round) {
    const probe done;
    pair.receive(on_worker(pool, done));
    const std::string awake = sole_thread_awake();
    EXPECT_NE(awake, "");
    EXPECT_NE(awake, "busy-io");
    pair.send();
    EXPECT_EQ(done.result().code, success);
  }
}

TEST(BusyPoll, TheIoThreadSleepsWhileItStandsIn) {
  thread_pool_executor pool({.name = "busy", .core_threads = 1, .busy_poll = 1h});
  const blocker stuck(pool);
  asio::steady_timer timer(pool, 1ms);
  value_of(timer.async_wait(asio::use_future));
  EXPECT_TRUE(busy_pool_falls_asleep());
}

TEST(BusyPoll, AnIdlePoolFallsAsleepAndOpensNoDescriptor) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  thread_pool_executor pool({.name = "busy", .core_threads = 3, .busy_poll = 20ms});
  blocker(pool, 3).open();
  EXPECT_TRUE(busy_pool_falls_asleep());
  EXPECT_EQ(descriptors(), before);
}

// The time is longer than the periods of the standby and the I/O thread, whose wake-ups must not renew it.
TEST(BusyPoll, APoolWithAnIdleSocketAndADistantTaskFallsAsleep) {
  scheduled_thread_pool_executor pool({.name = "busy", .core_threads = 3, .busy_poll = 20ms});
  blocker(pool, 3).open();
  auto distant = pool.schedule(1h, must_not_run);
  socket_pair pair(pool);
  pair.send();
  value_of(pair.receive(asio::use_future));
  const probe done;
  pair.receive(on_worker(pool, done));
  EXPECT_TRUE(busy_pool_falls_asleep());
  pair.send();
  EXPECT_EQ(done.result().code, success);
  distant.cancel();
}

}  // namespace
}  // namespace millrace::test
