// What a worker must not get from the thread that happens to start it.

#include "support/in_child.hpp"
#include "support/load.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cfenv>
#include <future>

namespace millrace::test {
namespace {

int timer_slack() { return prctl(PR_GET_TIMERSLACK); }

int niceness() { return getpriority(PRIO_PROCESS, 0); }
void be_nice() { setpriority(PRIO_PROCESS, 0, 19); }

/// A privileged thread can simply raise its priority again.
bool drop_privileges() {
  constexpr uid_t nobody = 65534;
  const rlimit none{};
  return setrlimit(RLIMIT_NICE, &none) == 0 && (geteuid() != 0 || setuid(nobody) == 0);
}

void expect_not_kept(int (*attribute)(), void (*lower)()) {
  const auto is_not_kept = [=] {
    test_pool pool({.core_threads = 1});
    std::thread([&] {
      lower();
      pool.submit(nothing).get();
    }).join();
    return pool.wait_idle(patience) && pool.submit(attribute).get() == attribute();
  };
  EXPECT_TRUE(is_not_kept());
  expect_in_child([&] { return drop_privileges() && is_not_kept(); });
}

TEST(Inheritance, AWorkerDoesNotKeepItsStartersNiceness) { expect_not_kept(niceness, be_nice); }

TEST(Inheritance, TheDeadlineThreadDoesNotPassItsStartersNicenessOn) {
  expect_in_child([] {
    if (!drop_privileges()) return false;
    scheduled_test_pool pool({.core_threads = 0, .max_threads = 2});
    std::thread([&] {
      be_nice();
      pool.submit({.timeout = 1h}, nothing).get();
    }).join();
    if (!pool.wait_idle(patience)) return false;
    const blocker busy(pool);
    return pool.schedule(20ms, niceness).get() == niceness();
  });
}

TEST(Inheritance, TheCompletionThreadDoesNotKeepItsStartersNiceness) {
  expect_in_child([] {
    if (!drop_privileges()) return false;
    const test_pool pool;
    const auto there = [&] {
      std::packaged_task<int()> read(niceness);
      auto result = read.get_future();
      detail::post_completion(detail::weak_reference(pool.core()), nullptr, task(std::move(read), {}));
      return result.get();
    };
    std::thread([&] {
      be_nice();
      there();
    }).join();
    // Each of these would keep a thread that lingered.
    return eventually([&] { return there() == niceness(); });
  });
}

// By system calls, since musl's functions for these do nothing.
TEST(Inheritance, NorItsSchedulingPolicy) {
  expect_not_kept([] { return static_cast<int>(syscall(SYS_sched_getscheduler, 0)); },
                  [] {
                    const sched_param none{};
                    syscall(SYS_sched_setscheduler, 0, SCHED_IDLE, &none);
                  });
}

TEST(Inheritance, NorItsTimerSlack) {
  expect_not_kept(timer_slack, [] { prctl(PR_SET_TIMERSLACK, 123'456UL); });
}

TEST(Inheritance, NorItsRoundingMode) {
  expect_not_kept([] { return std::fegetround(); }, [] { std::fesetround(FE_UPWARD); });
}

TEST(Inheritance, AnyFactorysWorkerRoundsAsThePoolsCreatorDid) {
  std::fesetround(FE_DOWNWARD);
  test_pool pool(
      {.threads = [](const std::string& /*name*/, task body) { return std::thread(std::move(body)); }});
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(pool.submit([] { return std::fegetround(); }).get(), FE_DOWNWARD);
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(Inheritance, WaitingForADelayedTaskLeavesTheTimerSlackAlone) {
  scheduled_test_pool pool({.core_threads = 1});
  EXPECT_EQ(pool.schedule(20ms, timer_slack).get(), timer_slack());
  EXPECT_EQ(pool.submit(timer_slack).get(), timer_slack());
}

}  // namespace
}  // namespace millrace::test
