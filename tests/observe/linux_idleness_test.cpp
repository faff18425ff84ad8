// What an idle pool costs, as the kernel counts it.

#include "support/in_child.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <pthread.h>
#include <sched.h>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

namespace millrace::test {
namespace {

using switch_counts = std::map<std::string, std::string>;

/// The kernel's counts of context switches, by thread.
switch_counts context_switches() {
  switch_counts counts;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.find("ctxt_switches") != std::string::npos) counts[thread.path().string()] += line;
    }
  }
  return counts;
}

class Idleness : public testing::Test {
 protected:
  Idleness() {
    std::thread(nothing).join();  // A sanitizer starts a thread of its own along with the first.
    strangers_ = context_switches();
  }

  [[nodiscard]] switch_counts new_threads() const {
    switch_counts counts = context_switches();
    std::erase_if(counts, [&](const auto& thread) { return strangers_.contains(thread.first); });
    return counts;
  }

  [[nodiscard]] bool falls_silent() const {
    return !new_threads().empty() && eventually([&] {
      const switch_counts before = new_threads();
      std::this_thread::sleep_for(300ms);
      return new_threads() == before;
    });
  }

 private:
  switch_counts strangers_;
};

TEST_F(Idleness, ATaskAnHourAwayCausesNoWakeUps) {
  scheduled_test_pool with_core({.core_threads = 2, .keep_alive = 1ms});
  scheduled_test_pool without_core({.core_threads = 0, .keep_alive = 1ms});
  with_core.prestart_core_threads();
  with_core.schedule(1h, nothing);
  without_core.schedule(1h, nothing);
  EXPECT_TRUE(falls_silent());
}

TEST_F(Idleness, TheWatchdogSleepsWithItsPool) {
  test_pool pool({.core_threads = 1,
                  .watchdog = watchdog_options{.long_task = 4ms,
                                               .on_report = [](const watchdog_report& /*report*/) {}}});
  pool.execute(nothing);
  EXPECT_TRUE(falls_silent());
}

TEST_F(Idleness, DeadlinesShareOneThreadThatStartsOnFirstNeedAndEndsWithThePool) {
  {
    scheduled_test_pool pool({.core_threads = 1, .timing = true, .shedding = shedding_options{}});
    value_of(pool.submit({.name = "plain"}, nothing));
    value_of(pool.schedule(1ms, nothing));
    EXPECT_EQ(new_threads().size(), 1U);
    value_of(pool.submit({.max_wait = 1h}, nothing));
    value_of(pool.submit({.timeout = 1h}, nothing));
    EXPECT_EQ(new_threads().size(), 2U);
  }
  // The kernel lists a thread for a moment after it has been joined.
  EXPECT_TRUE(eventually([&] { return new_threads().empty(); }));
}

#ifdef MILLRACE_TEST_LOCKFREE
bool become_real_time() {
  sched_param lowest{};
  lowest.sched_priority = 1;
  return pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest) == 0;
}

// Yielding would not do: it gives the processor to no thread of a lower priority.
TEST(RealTimeDump, SleepsUntilTheWorkerThatItPreemptedHasLeftTheLockfreeQueue) {
  bool permitted = false;
  std::thread([&] { permitted = become_real_time(); }).join();
  if (!permitted) GTEST_SKIP() << "SCHED_FIFO needs a privilege";
  expect_in_child([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) return false;
    std::atomic<bool> done{false};
    std::function<void()> step;
    test_pool pool({.core_threads = 1, .max_threads = 1, .queue = queues::lockfree()});
    step = [&] {
      if (!done) static_cast<void>(pool.try_execute([&step] { step(); }));
    };
    step();
    const bool real_time = become_real_time();
    for (int round = 0; round < 2000; ++round) {
      std::this_thread::sleep_for(100us);
      static_cast<void>(pool.dump());
    }
    done = true;
    return real_time;
  });
}
#endif

}  // namespace
}  // namespace millrace::test
