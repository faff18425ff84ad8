// What Linux tells of another thread.

#include "base/os/os.hpp"
#include "support/pool_test.hpp"

#include <pthread.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <thread>

namespace millrace::test {
namespace {

/// Those of the pool named "idle".
std::string blocks_of_pool_threads() {
  std::string counts;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string line;
    if (!std::getline(status, line) || !line.starts_with("Name:\tidle-")) continue;
    while (std::getline(status, line)) {
      if (line.starts_with("voluntary_ctxt_switches")) counts += line;
    }
  }
  return counts;
}

TEST(ThreadLoad, TellsBlockedFromComputingWhateverTheThreadsName) {
  namespace os = detail::os;
  std::atomic<os::thread_id> other{};
  std::atomic<bool> computing{true};
  gate hold;
  std::thread thread([&, wait = hold.waiter()] {
    pthread_setname_np(pthread_self(), "a) S (b) R (c");
    other = os::own_thread();
    while (computing) {
    }
    wait();
  });
  EXPECT_TRUE(eventually([&] { return os::cpu_time(other) > 5ms && os::is_blocked(other) == false; }));
  computing = false;
  EXPECT_TRUE(eventually([&] { return os::is_blocked(other) == true; }));
  hold.open();
  thread.join();
  EXPECT_TRUE(eventually([&] { return !os::is_blocked(other).has_value() && !os::cpu_time(other); }));
}

// Otherwise workers started for a heartbeat would leave in place of those that the controller meant.
TEST(ThreadLoad, ShrinkingDoesNotRetireAWorkerThatWasStartedForADueTask) {
  const std::size_t many = (2 * available_cpus()) + 4;
  const auto seen = std::make_shared<recording_observer>();
  std::atomic<std::size_t> computing{0};
  std::atomic<bool> done{false};
  const auto compute = [&] {
    ++computing;
    while (!done.load(std::memory_order_relaxed)) {
    }
  };
  pool_options options{
      .core_threads = many, .max_threads = 2 * many, .keep_alive = 1ms, .grow = growth::adaptive};
  options.observers = {seen};
  scheduled_test_pool pool(options);
  for (std::size_t count = 0; count < many; ++count) pool.execute(compute);
  EXPECT_TRUE(eventually([&] { return computing == many; }));
  pool.reconfigure({.core_threads = 1});
  for (std::size_t count = 0; count < many; ++count) pool.execute(compute);
  EXPECT_TRUE(eventually([&] { return pool.dump().sizing->reason == sizing_reason::processors_busy; }));

  auto exits = pool.schedule(0ms, [&] { return seen->count(hook::thread_exit); });
  EXPECT_TRUE(eventually([&] { return exits.ready(); }));
  done = true;
  EXPECT_EQ(value_of(std::move(exits)), 0U);
}

TEST(ThreadLoad, AnIdleAdaptivePoolWakesNothing) {
  test_pool pool({.name = "idle", .core_threads = 1, .max_threads = 4, .grow = growth::adaptive});
  blocker stuck(pool);
  value_of(pool.submit(nothing));
  stuck.open();
  EXPECT_TRUE(eventually([] {
    const auto before = blocks_of_pool_threads();
    std::this_thread::sleep_for(300ms);
    return !before.empty() && blocks_of_pool_threads() == before;
  }));
}

}  // namespace
}  // namespace millrace::test
