// The process around a pool.

#include "support/child_process.hpp"
#include "support/load.hpp"

#include <atomic>
#include <cstdio>
#include <future>
#include <optional>
#include <stdexcept>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef MILLRACE_TEST_PLUGIN
#include <dlfcn.h>
#endif

// NOLINTBEGIN(concurrency-mt-unsafe): exit() among threads is the subject.
namespace millrace::test {
namespace {

using Process = InChildProcess;

bool complains_of(std::string_view cause, const std::function<void()>& action) {
  return mentions(message_thrown_by<std::logic_error>(action), cause);
}

#ifndef _WIN32
TEST_F(Process, AForkedChildIsToldThatThePoolIsItsParents) {
  expect_success([] {
    auto pool = std::make_unique<scheduled_test_pool>(one_worker());
    pool->submit(nothing).get();
    return holds_after_fork([&] {
             return complains_of("fork", [&] { pool->submit(nothing).get(); }) &&
                    complains_of("fork", [&] { pool->post(nothing); }) &&
                    complains_of("fork", [&] { pool->schedule(1ms, nothing).get(); }) &&
                    complains_of("fork", [&] { pool->wait_idle(1h); });
           }) &&
           !error_of(pool->submit(nothing));
  });
}

TEST_F(Process, AForkedChildMayCloseAndDestroyItsParentsPool) {
  expect_success([] {
    auto pool = std::make_unique<test_pool>(one_worker());
    const blocker busy(*pool);
    return holds_after_fork([&] {
      pool->join();
      pool.reset();
      return true;
    });
  });
}

TEST_F(Process, AForkedChildMayUseAPoolThatHadStartedNoThread) {
  expect_success([] {
    const test_pool pool(one_worker());
    return holds_after_fork([&] { return !error_of(pool.submit(nothing)); });
  });
}

TEST_F(Process, AForkedChildLeavesItsParentsTasksAlone) {
  expect_success([] {
    scheduled_test_pool pool(one_worker());
    gate running;
    std::optional<scoped_periodic> series(pool.schedule_at_fixed_rate(0s, 1h, running.waiter()));
    if (!running.await_arrivals()) return false;
    auto queued = pool.submit(nothing);
    const bool held = holds_after_fork([&] {
      series.reset();
      return !queued.cancel() && complains_of("fork", [&] { queued.wait(); });
    });
    running.open();
    return held && !error_of(queued);
  });
}

TEST_F(Process, ATaskThatForksIsNoWorkerInTheChild) {
  expect_success([] {
    const test_pool pool(one_worker());
    const auto in_child = [&] { return complains_of("fork", [&] { pool.post(nothing); }); };
    return pool.submit([&] { return holds_after_fork(in_child); }).get();
  });
}
#endif

/// Exits while a static pool's worker is in `wait`, with another task behind it.
bool exit_during(void (*wait)(scheduled_test_pool& other)) {
  static scheduled_test_pool destroyed_last(one_worker());
  static const test_pool destroyed_first(one_worker());
  destroyed_first.execute([wait] { wait(destroyed_last); });
  destroyed_first.execute([] { static_cast<void>(std::fputs("the next task ran", stderr)); });
  std::exit(0);
}

// Longer than the destructor waits for a pool that is stuck.
constexpr auto long_but_healthy = 2500ms;

TEST_F(Process, ExitFinishesWorkThatWaitsForAnotherPoolsRunningTask) {
  expect_success(
      [] {
        return exit_during([](scheduled_test_pool& other) {
          other.submit([] { std::this_thread::sleep_for(long_but_healthy); }).get();
        });
      },
      "^the next task ran");
}

TEST_F(Process, ExitFinishesWorkThatWaitsForAnotherPoolsDelayedTask) {
  expect_success(
      [] {
        return exit_during(
            [](scheduled_test_pool& other) { other.schedule(long_but_healthy, nothing).get(); });
      },
      "^the next task ran");
}

#ifdef __GLIBC__  // Elsewhere, a destructor cannot tell that exit() called it.
TEST_F(Process, ATaskMayExitWhileAnotherPoolsWorkerDestroysItsPool) {
  expect_success([] {
    static const test_pool outer(one_worker());
    outer.execute([] {
      const test_pool inner(one_worker());
      inner.execute([closing = inner.shutdown_token()] {
        if (eventually([&] { return closing.stop_requested(); })) std::exit(0);
      });
    });
    std::this_thread::sleep_for(1h);
    return false;
  });
}

TEST_F(Process, ATaskMayExitWhileAnotherWorkerWaitsForIt) {
  expect_success([] {
    static const test_pool pool({.core_threads = 2});
    gate hold;
    auto exiting = pool.submit([wait = hold.waiter()] {
      wait();
      std::exit(0);
    });
    if (!hold.await_arrivals()) return false;
    pool.execute([&] {
      hold.open();
      exiting.wait();
    });
    std::this_thread::sleep_for(1h);
    return false;
  });
}

TEST_F(Process, ExitDoesNotWaitForAWorkerThatNeedsALaterDestructor) {
  expect_success(
      []() -> bool {
        static scheduled_test_pool destroyed_last(one_worker());
        static const test_pool destroyed_first(one_worker());
        destroyed_first.execute([] { destroyed_last.schedule(1h, nothing).wait(); });
        std::exit(0);
      },
      "exit.. gives up");
}
#endif

#ifndef _WIN32
TEST_F(Process, CancellingAWorkersThreadIsNamed) {
#ifdef _LIBCPP_VERSION
  GTEST_SKIP() << "with LLVM's unwinder, pthread_cancel crashes even a plain std::thread";
#endif
  expect_abort(
      [] {
        test_pool pool(one_worker());
        pool.execute([] {
          pthread_cancel(pthread_self());
          pthread_testcancel();
        });
        pool.join();
        return true;
      },
      "millrace: pthread_cancel");
}
#endif

#ifdef MILLRACE_TEST_PLUGIN
TEST_F(Process, APluginWithItsOwnCopyOfTheLibraryIsTold) {
  expect_success([] {
    void* plugin = dlopen(MILLRACE_TEST_PLUGIN, RTLD_NOW);
    if (plugin == nullptr) return false;
    const auto use = reinterpret_cast<void (*)(const test_pool&)>(dlsym(plugin, "submit_and_cancel"));
    test_pool pool(one_worker());
    const blocker busy(pool);
    return complains_of("another copy", [&] { use(pool); });
  });
}
#endif

/// Holds each pusher, once its task is in, for as long as `linger` takes.
class lingering_queue final : public task_queue {
 public:
  explicit lingering_queue(std::function<void()> linger) : linger_(std::move(linger)) {}

  void push(task work) override {
    const auto linger = linger_;
    {
      const std::lock_guard lock(mutex_);
      only_ = std::move(work);
    }
    linger();
  }
  task try_pop() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(only_, {});
  }
  void purge() override {}

 private:
  std::function<void()> linger_;
  std::mutex mutex_;
  task only_;
};

TEST_F(Process, APoolOutlastsTheThreadWhoseWorkHadItDestroyed) {
  expect_success([] {
    std::atomic<bool> pushed{false};
    auto witness = std::make_shared<observer>();
    const std::weak_ptr<observer> alive = witness;
    bool outlasted = false;
    pool_options options = one_worker();
    options.observers = {std::move(witness)};
    options.queue = [&] {
      return std::make_unique<lingering_queue>([&] {
        pushed = true;
        std::this_thread::sleep_for(200ms);  // The destructor has its chance to be early.
        outlasted = !alive.expired();
      });
    };
    auto pool = std::make_unique<test_pool>(std::move(options));
    blocker busy(*pool);
    std::promise<void> ran;
    std::thread submitter([&ran, target = pool.get()] { target->execute([&ran] { ran.set_value(); }); });
    if (!eventually([&] { return pushed.load(); })) return false;
    busy.open();
    ran.get_future().wait();
    pool.reset();
    submitter.join();
    return outlasted;
  });
}

TEST_F(Process, APostedHandlerMayHaveItsPoolDestroyed) {
  expect_success([] {
    for (int round = 0; round < 500; ++round) {
      auto pool = std::make_unique<test_pool>(one_worker());
      if (round % 2 == 0) pool->prestart_core_threads();
      std::promise<void> ran;
      std::thread poster([&ran, core = &pool->core()] {
        detail::post_handler(*core, task([&ran] { ran.set_value(); }, std::source_location()));
      });
      ran.get_future().wait();
      pool.reset();
      poster.join();
    }
    return true;
  });
}

TEST_F(Process, OutstandingWorkMayEndAfterThePool) {
  auto witness = std::make_shared<observer>();
  const std::weak_ptr<observer> alive = witness;
  pool_options options;
  options.observers = {std::move(witness)};
  auto pool = std::make_unique<test_pool>(std::move(options));
  tracked_work work = pool->track_work();
  pool.reset();
  ASSERT_FALSE(alive.expired());
  work.reset();
  EXPECT_TRUE(alive.expired());
}

TEST_F(Process, APoolCannotBeGuttedThroughItsControl) {
  expect_success([] {
    test_pool pool({.name = "whole"});
    const test_pool other({.name = "other"});
    pool_control& base = pool;
    pool_control handle = std::move(base);  // NOLINT(performance-move-const-arg)
    if (error_of(pool.submit(nothing)) || handle.name() != "whole") return false;
    handle = other;
    // NOLINTNEXTLINE(bugprone-use-after-move)
    return complains_of("assigned", [&] { base = handle; }) && pool.name() == "whole";
  });
}

}  // namespace
}  // namespace millrace::test
// NOLINTEND(concurrency-mt-unsafe)
