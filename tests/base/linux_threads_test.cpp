// What the kernel sees of a pool's threads.

#include "support/load.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>

namespace millrace::test {
namespace {

std::string own_name() {
  std::array<char, 16> name{};
  EXPECT_EQ(pthread_getname_np(pthread_self(), name.data(), name.size()), 0);
  return name.data();
}

std::vector<int> own_cpus() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void pin_to(int cpu) {
  cpu_set_t mask{};
  CPU_SET(static_cast<std::size_t>(cpu), &mask);
  ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
}

int own_nice() { return getpriority(PRIO_PROCESS, static_cast<id_t>(gettid())); }

std::size_t own_stack_size() {
  pthread_attr_t attributes;
  std::size_t size = 0;
  EXPECT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

void block_only(int signal) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, signal);
  ASSERT_EQ(pthread_sigmask(SIG_SETMASK, &mask, nullptr), 0);
}

bool blocks(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(ThreadNames, AreThePoolsWithANumber) {
  EXPECT_EQ(test_pool({.name = "hash"}).submit(own_name).get(), "hash-1");
}

TEST(ThreadNames, KeepTheirNumberWhenCutToFifteenBytes) {
  journal<std::string> names;
  const test_pool pool({.name = "thirty-characters-of-pool-name", .core_threads = 10});
  for (std::size_t count = 1; count <= 10; ++count) pool.submit([&] { names.add(own_name()); }).get();
  EXPECT_EQ(names.entries().front(), "thirty-charac-1");
  EXPECT_EQ(names.entries().back(), "thirty-chara-10");
}

TEST(ThreadNames, AreCutBetweenCharacters) {
  EXPECT_EQ(test_pool({.name = "обработчики"}).submit(own_name).get(), "обрабо-1");
}

TEST(NativeThreads, GetTheStackSize) {
  constexpr std::size_t size = 24 << 20;
  EXPECT_GE(test_pool({.threads = native_threads({.stack_size = size})}).submit(own_stack_size).get(), size);
}

TEST(NativeThreads, GetTheNicenessAndProcessorsWithoutChangingTheStarter) {
  const int nice = own_nice();
  const std::vector<int> cpus = own_cpus();
  const test_pool pool({.threads = native_threads({.nice = 19, .cpus = {cpus.back()}})});
  EXPECT_EQ(pool.submit(own_nice).get(), 19);
  EXPECT_EQ(pool.submit(own_cpus).get(), std::vector{cpus.back()});
  EXPECT_EQ(own_nice(), nice);
  EXPECT_EQ(own_cpus(), cpus);
}

TEST(NativeThreads, FailToStartOnAProcessorThatIsNotThere) {
  const auto absent = static_cast<int>(sysconf(_SC_NPROCESSORS_CONF)) + 100;
  const test_pool pool(
      {.threads = native_threads({.cpus = {absent}}), .on_uncaught = [](const std::exception_ptr&) {}});
  EXPECT_EQ(pool.try_execute(nothing), errc::no_thread);
}

TEST(NativeThreads, InheritTheAffinityOfThePoolsCreator) {
  const std::vector<int> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two processors";
  const test_pool wide;
  std::unique_ptr<test_pool> narrow;
  std::thread([&] {
    pin_to(cpus.front());
    narrow = std::make_unique<test_pool>();
    EXPECT_EQ(wide.submit(own_cpus).get(), cpus);
  }).join();
  EXPECT_EQ(narrow->submit(own_cpus).get(), std::vector{cpus.front()});
}

TEST(NativeThreads, InheritTheSignalMaskOfThePoolsCreator) {
  std::thread([] {
    block_only(SIGUSR1);
    const test_pool pool;
    block_only(SIGUSR2);
    EXPECT_TRUE(pool.submit([] { return blocks(SIGUSR1) && !blocks(SIGUSR2); }).get());
    EXPECT_TRUE(blocks(SIGUSR2) && !blocks(SIGUSR1));
  }).join();
}

TEST(NativeThreads, AReplacementInheritsNothingFromTheWorkerThatFailed) {
  const test_pool pool({.core_threads = 1, .on_uncaught = [](const std::exception_ptr&) {}});
  pool.execute([] {
    pin_to(own_cpus().front());
    block_only(SIGUSR2);
    throw std::exception();
  });
  EXPECT_EQ(pool.submit(own_cpus).get(), own_cpus());
  EXPECT_FALSE(pool.submit([] { return blocks(SIGUSR2); }).get());
}

struct thread_activity {
  bool asleep = false;
  std::string context_switches;
  bool operator==(const thread_activity&) const = default;
};

/// Of each thread whose name starts with `prefix`.
std::map<std::string, thread_activity> activity_of(const std::string& prefix) {
  std::map<std::string, thread_activity> threads;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(entry.path() / "status");
    std::string line;
    if (!std::getline(status, line) || !line.starts_with("Name:\t" + prefix)) continue;
    thread_activity& thread = threads[entry.path().filename()];
    while (std::getline(status, line)) {
      if (line.starts_with("State:\tS")) thread.asleep = true;
      if (line.find("ctxt_switches") != std::string::npos) thread.context_switches += line;
    }
  }
  return threads;
}

TEST(IdlePool, CausesNoWakeUps) {
  test_pool pool({.name = "idle", .core_threads = 2, .max_threads = 4, .queue_capacity = handoff});
  blocker(pool, 4).open();
  ASSERT_TRUE(pool.wait_idle(patience));

  // A worker on its way to parking may sleep briefly on a lock, so two looks must agree.
  std::map<std::string, thread_activity> parked;
  ASSERT_TRUE(eventually([&] {
    const auto earlier = std::exchange(parked, activity_of("idle"));
    return parked == earlier &&
           std::ranges::all_of(parked, [](const auto& each) { return each.second.asleep; });
  }));
  ASSERT_EQ(parked.size(), 4U);
  std::this_thread::sleep_for(300ms);
  EXPECT_TRUE(activity_of("idle") == parked);
}

}  // namespace
}  // namespace millrace::test
