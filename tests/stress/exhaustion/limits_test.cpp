// Pools under the system's own limits. Each test runs in a child process, which the limits die with.

#include "stress/every_queue.hpp"
#include "stress/room.hpp"
#include "support/counters.hpp"
#include "support/errors.hpp"
#include "support/test_pool.hpp"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MILLRACE_SHADOW_MEMORY
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MILLRACE_SHADOW_MEMORY
#endif
#endif

namespace millrace::stress {
namespace {

using namespace std::chrono_literals;
using test::patience;

constexpr std::size_t mebibyte = 1 << 20;

void in_child(const std::function<void()>& body) {
  constexpr int skipped = 77;
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(120);  // A child that hangs must not outlive the test.
    [&]() noexcept { body(); }();
    std::fflush(nullptr);
    if (testing::Test::HasFailure()) std::_Exit(EXIT_FAILURE);
    std::_Exit(testing::Test::IsSkipped() ? skipped : EXIT_SUCCESS);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFEXITED(status)) << "the child died of signal " << WTERMSIG(status);
  if (WEXITSTATUS(status) == skipped) GTEST_SKIP() << "the limit does not bind here";
  EXPECT_EQ(WEXITSTATUS(status), EXIT_SUCCESS);
}

/// Lowers a soft limit for as long as it lives.
class lowered_limit {
 public:
  lowered_limit(decltype(RLIMIT_AS) resource, rlim_t value) : resource_(resource) {
    EXPECT_EQ(getrlimit(resource_, &before_), 0);
    const rlimit lower{value, before_.rlim_max};
    EXPECT_EQ(setrlimit(resource_, &lower), 0);
  }
  lowered_limit(const lowered_limit&) = delete;
  ~lowered_limit() { setrlimit(resource_, &before_); }

 private:
  decltype(RLIMIT_AS) resource_;
  rlimit before_{};
};

/// The limit counts all of a user's threads, in any process. Only zero means the same whatever else runs.
lowered_limit no_more_threads() { return {RLIMIT_NPROC, 0}; }

bool thread_limit_binds() {
  const auto limit = no_more_threads();
  try {
    std::thread([] {}).join();
    return false;
  } catch (const std::system_error&) {
    return true;
  }
}

void under_thread_limit(const std::function<void()>& body) {
  in_child([&] {
    // Root is exempt from the limit, so the child gives that up.
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && setuid(nobody) != 0) GTEST_SKIP() << "cannot stop being root";
    if (!thread_limit_binds()) GTEST_SKIP() << "this user is exempt from RLIMIT_NPROC";
    body();
  });
}

void under_memory_limit([[maybe_unused]] const std::function<void()>& body) {
#ifdef MILLRACE_SHADOW_MEMORY
  GTEST_SKIP() << "this sanitizer's allocator cannot run under RLIMIT_AS";
#else
  in_child([&] {
    // Or each thread has a heap reserved in advance, which the limit does not reach.
    mallopt(M_ARENA_MAX, 1);
    body();
  });
#endif
}

lowered_limit address_space_left(std::size_t bytes) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return {RLIMIT_AS, (pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE))) + bytes};
}

/// Takes all the memory that is left, down to the smallest block.
class ballast {
 public:
  ballast() {
    for (std::size_t size = mebibyte; size >= sizeof(void*); size -= size > 1024 ? size / 2 : sizeof(void*)) {
      while (void* block = std::malloc(size)) blocks_ = ::new (block) link{blocks_};
    }
  }
  ballast(const ballast&) = delete;
  ~ballast() {
    while (blocks_ != nullptr) std::free(std::exchange(blocks_, blocks_->next));
  }

 private:
  struct link {
    link* next;
  };
  link* blocks_ = nullptr;
};

/// Calls `offer` until it throws `std::bad_alloc`, and returns how often it did not.
std::size_t until_memory_runs_out(const std::function<void()>& offer) {
  std::size_t accepted = 0;
  try {
    for (;; ++accepted) offer();
  } catch (const std::bad_alloc&) {
    return accepted;
  }
}

void expect_to_work(test::test_pool& pool) {
  ASSERT_TRUE(pool.wait_idle(patience));
  pool.reconfigure({.queue_capacity = 5});
  EXPECT_EQ(measure_room(pool), pool.config().max_threads + 5);
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(test::counters_balance(pool));
}

TEST(ThreadLimit, WithNoWorkerATaskIsRefusedAndAHandlerWaits) {
  under_thread_limit([] {
    std::atomic<int> ran{0};
    std::atomic<int> reports{0};
    test::test_pool pool({.core_threads = 2, .on_uncaught = [&](const std::exception_ptr&) { ++reports; }});
    {
      const auto limit = no_more_threads();
      EXPECT_EQ(test::error_thrown_by([&] { pool.execute([&] { ran += 100; }); }), errc::no_thread);
      EXPECT_EQ(pool.try_execute([&] { ran += 100; }), errc::no_thread);
      pool.post([&] { ++ran; });
      EXPECT_GE(reports, 1);
    }
    pool.submit([] {}).get();
    expect_to_work(pool);
    EXPECT_EQ(ran, 1);
  });
}

TEST(ThreadLimit, OneWorkerCarriesOnAlone) {
  under_thread_limit([] {
    test::test_pool pool(
        {.core_threads = 4, .queue_capacity = 3, .on_uncaught = [](const std::exception_ptr&) {}});
    test::blocker busy(pool);
    {
      const auto limit = no_more_threads();
      pool.execute([] { throw std::runtime_error("this worker cannot be replaced"); });
      auto second = pool.submit([] {});
      auto third = pool.submit([] {});
      EXPECT_EQ(pool.try_execute([] {}), errc::saturated);
      busy.open();
      EXPECT_FALSE(test::error_of(second));
      EXPECT_FALSE(test::error_of(third));
      EXPECT_EQ(pool.stats().largest_pool_size, 1U);
    }
    expect_to_work(pool);
  });
}

TEST(ThreadLimit, ADelayOrDeadlineIsRefusedOrKept) {
  under_thread_limit([] {
    test::scheduled_test_pool pool({.core_threads = 1, .on_uncaught = [](const std::exception_ptr&) {}});
    test::blocker busy(pool);
    {
      const auto limit = no_more_threads();
      const auto late = test::error_thrown_by([&] { pool.submit({.max_wait = 1ms}, [] {}).get(); });
      EXPECT_TRUE(late == errc::no_thread || late == errc::expired) << late.message();
      busy.open();
      const auto delayed = test::error_thrown_by([&] { pool.schedule(1ms, [] {}).get(); });
      EXPECT_TRUE(!delayed || delayed == errc::no_thread) << delayed.message();
    }
    EXPECT_FALSE(test::error_of(pool.schedule(1ms, [] {})));
    expect_to_work(pool);
  });
}

TEST(AddressSpaceLimit, StacksRunOutBeforeMaxThreads) {
  under_memory_limit([] {
    constexpr std::size_t wanted = 32;
    test::test_pool pool({.core_threads = 1,
                          .max_threads = wanted,
                          .queue_capacity = handoff,
                          .threads = native_threads({.stack_size = 8 * mebibyte}),
                          .on_uncaught = [](const std::exception_ptr&) {}});
    test::gate held;
    {
      const auto limit = address_space_left(44 * mebibyte);
      std::size_t accepted = 0;
      while (!pool.try_execute(held.waiter())) ++accepted;
      EXPECT_EQ(accepted, 5U);
      EXPECT_EQ(pool.try_execute([] {}), errc::saturated);
      EXPECT_TRUE(held.await_arrivals(accepted));
      held.open();
    }
    expect_to_work(pool);
  });
}

class AddressSpaceLimitByQueue : public testing::TestWithParam<named_queue> {
 protected:
  static pool_options unbounded_pool() {
    return {.core_threads = 2,
            .queue_capacity = unbounded,
            .queue = GetParam().make(),
            .on_uncaught = [](const std::exception_ptr&) {}};
  }
};

INSTANTIATE_TEST_SUITE_P(, AddressSpaceLimitByQueue, testing::ValuesIn(every_queue),
                         [](const auto& instance) { return instance.param.name; });

// Nothing is asserted while memory is out, since a failed assertion allocates.

TEST_P(AddressSpaceLimitByQueue, ABacklogThatFillsMemoryDrains) {
  under_memory_limit([] {
    std::atomic<std::size_t> ran{0};
    test::test_pool pool(unbounded_pool());
    test::blocker busy(pool, 2);
    std::size_t accepted = 0;
    bool drained = false;
    {
      const auto limit = address_space_left(16 * mebibyte);
      accepted += until_memory_runs_out([&] { pool.submit([&] { ++ran; }); });
      accepted += until_memory_runs_out([&] { pool.post([&] { ++ran; }); });
      const ballast rest;
      busy.open();
      drained = test::eventually([&] { return ran >= accepted; });
    }
    EXPECT_TRUE(drained);
    EXPECT_GT(accepted, 10'000U);
    expect_to_work(pool);
    EXPECT_EQ(ran, accepted);
  });
}

TEST_P(AddressSpaceLimitByQueue, CancellingAndStoppingNeedNoMemory) {
  under_memory_limit([] {
    test::scheduled_test_pool pool(unbounded_pool());
    test::blocker busy(pool, 2);
    std::vector<future<void>> results;
    results.reserve(1'000'000);
    results.push_back(pool.schedule(1h, [] {}));
    {
      const auto limit = address_space_left(16 * mebibyte);
      until_memory_runs_out([&] {
        results.push_back(pool.submit([] {}));
        results.push_back(pool.schedule(1h, [] {}));
      });
      const ballast rest;
      for (std::size_t index = 0; index < results.size(); index += 3) results[index].cancel();
      const ballast freed;
      pool.stop();
    }
    busy.open();
    ASSERT_TRUE(pool.await_termination(patience));
    EXPECT_GT(results.size(), 10'000U);
    for (std::size_t index = 0; index < results.size(); ++index) {
      ASSERT_EQ(test::error_of(results[index]),
                index % 3 == 0 ? test::operation_aborted() : make_error_code(errc::shut_down));
    }
    EXPECT_TRUE(test::counters_balance(pool));
  });
}

}  // namespace
}  // namespace millrace::stress
