#pragma once

// Plays a scenario once for each allocation in it, failing that allocation.

#include "stress/every_queue.hpp"
#include "stress/heap.hpp"
#include "stress/room.hpp"
#include "support/counters.hpp"
#include "support/gate.hpp"

#include <millrace/clock.hpp>
#include <millrace/errors.hpp>
#include <millrace/future.hpp>

#include <gtest/gtest.h>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <vector>

namespace millrace::stress {

using namespace std::chrono_literals;

/// What a periodic task throws to end its series.
struct last_run {};

/// What became of one piece of work.
struct slot {
  std::atomic<int> runs{0};
  bool refused = false;  ///< The call that offered it reported an error.
  bool is_handler = false;
  future<void> result;
  bool has_token = false;
  std::atomic<int> successes{0}, errors{0};  ///< As its token heard.
  std::shared_ptr<int> capture = std::make_shared<int>();

  [[nodiscard]] auto job() {
    return [this, owned = capture] { ++runs; };
  }
};

/// A pool of one to two workers and four places, and the work offered to it. Offering allocates nothing here.
template <class Pool>
class trial {
 public:
  static constexpr std::size_t workers = 2, capacity = 4;

  trial(const named_queue& queue, bool instrumented) {
    remains_ = weak_pool(pool.emplace(options(queue, instrumented))).lock();
  }

  /// Calls `action`. False if it reported a lack of memory or a refusal.
  static bool attempt(const auto& action) {
    try {
      action();
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    } catch (const rejected_execution&) {
      return false;
    }
  }

  /// Calls `submit(slot&)` for `count` new slots.
  void offer(std::size_t count, const auto& submit) {
    while (count-- != 0) {
      slot& next = slots.at(used++);
      if (!attempt([&] { submit(next); })) next.refused = true;
    }
  }

  /// Holds both workers until the scenario has been played.
  void occupy_workers() {
    pool->reconfigure({.core_threads = workers});
    for (std::size_t count = 0; count < workers; ++count) pool->execute(held.waiter());
    ASSERT_TRUE(held.await_arrivals(workers));
  }

  /// Gives the workers their turn at the shortage. It may be too deep for them to finish.
  void let_run() {
    held.open();
    clock->advance(1h);
    attempt([&] { pool->wait_idle(20ms); });
  }

  /// With memory back: everything has ended visibly, and the pool works.
  void verify() {
    clock->advance(1h);
    // Before anything else touches the pool, since accepted tasks must not depend on later ones.
    for (slot& work : slots) ASSERT_TRUE(!work.result.valid() || work.result.wait_for(test::patience));
    const bool was_open = pool && !pool->is_shutdown();
    if (was_open) {
      pool->prestart_core_threads();  // A handler that found no thread waits for the next start.
      ASSERT_TRUE(pool->wait_idle(test::patience));
      pool->reconfigure({.core_threads = 1, .max_threads = workers, .queue_capacity = capacity});
      ASSERT_TRUE(test::eventually([&] { return pool->stats().pool_size <= workers; }));
      EXPECT_EQ(measure_room(*pool), workers + capacity);
    }
    if (pool) {
      pool->shutdown();
      ASSERT_TRUE(pool->await_termination(test::patience));
      pool.reset();
    }
    EXPECT_TRUE(test::counters_balance(*remains_));
    const pool_stats counted = remains_->stats();
    EXPECT_EQ(counted.queue_size + counted.scheduled + counted.waiting_producers, 0U);

    std::uint64_t silent_tasks = 0;
    std::uint64_t silent_tokens = 0;
    for (std::size_t index = 0; index < used; ++index) {
      SCOPED_TRACE(testing::Message() << "slot " << index);
      if (!verify_slot(slots[index], was_open)) ++(slots[index].has_token ? silent_tokens : silent_tasks);
    }
    EXPECT_LE(silent_tasks, counted.evicted + counted.expired + counted.abandoned);
    EXPECT_LE(silent_tokens, uncaught);
  }

  std::vector<slot> slots = std::vector<slot>(140);
  std::size_t used = 0;
  std::atomic<std::uint64_t> uncaught{0};
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  std::optional<Pool> pool;
  test::gate held;

 private:
  pool_options options(const named_queue& queue, bool instrumented) {
    pool_options made{.name = "a name too long to be stored inline",
                      .core_threads = 1,
                      .max_threads = workers,
                      .queue_capacity = capacity,
                      .queue = queue.make(),
                      .on_uncaught = [this](const std::exception_ptr& /*error*/) { ++uncaught; },
                      .clock = clock};
    if (instrumented) {
      made.observers = {std::make_shared<observer>()};
      made.decorate = [](task body) -> task { return [body = std::move(body)]() mutable { body(); }; };
      made.timing = true;
    }
    return made;
  }

  /// False if the work neither ran nor gave its submitter an error.
  static bool verify_slot(slot& work, bool handlers_ran) {
    EXPECT_LE(work.runs, work.refused ? 0 : 1);
    EXPECT_LE(work.successes + work.errors, 1);
    EXPECT_LE(work.successes, work.runs);
    EXPECT_EQ(work.capture.use_count(), 1) << "its captures are still alive";
    if (work.refused) return true;
    if (work.is_handler) return work.runs == 1 || !handlers_ran;
    if (work.has_token) return work.successes + work.errors == 1;
    if (!work.result.valid()) return work.runs == 1;
    try {
      work.result.get();
      EXPECT_EQ(work.runs, 1) << "its future says that it ran";
    } catch (const last_run&) {
      EXPECT_EQ(work.runs, 1);
    } catch (const std::exception& error) {
      EXPECT_EQ(work.runs, 0) << "its future says: " << error.what();
    }
    return true;
  }

  std::optional<pool_control> remains_;  // Has the counters after the pool is gone.
};

/// For every queue, with and without hooks: prepares a trial, and plays `scenario` while the first allocation
/// fails, then the second, and so on. Then the same again, with every later allocation failing too.
/// Returns how many trials met a failure.
template <class Pool>
int fail_each_allocation(const std::function<void(trial<Pool>&)>& prepare,
                         const std::function<void(trial<Pool>&)>& scenario) {
  const auto play = [&](const named_queue& queue, bool instrumented, std::size_t allowed,
                        std::size_t failing) {
    trial<Pool> run(queue, instrumented);
    prepare(run);
    heap::empty_caches();
    heap::fail_after(allowed, failing);
    trial<Pool>::attempt([&] { scenario(run); });
    if (run.pool) run.let_run();
    const bool failed = heap::recover();
    run.verify();
    return failed;
  };

  int failed_trials = 0;
  play(every_queue[0], true, SIZE_MAX, 0);  // What is allocated once for the process is no leak.
  for (const named_queue& queue : every_queue) {
    for (const bool instrumented : {false, true}) {
      for (const std::size_t failing : {std::size_t{1}, SIZE_MAX}) {
        for (std::size_t allowed = 0;; ++allowed) {
          SCOPED_TRACE(testing::Message()
                       << queue.name << (instrumented ? " with hooks" : "") << ", allocation " << allowed
                       << (failing == 1 ? " fails" : " and all later ones fail"));
          const std::ptrdiff_t before = heap::live_blocks();
          const bool failed = play(queue, instrumented, allowed, failing);
          const std::ptrdiff_t leaked = heap::live_blocks() - before;
          EXPECT_EQ(leaked, 0);
          if (testing::Test::HasFailure()) return failed_trials;
          if (!failed) break;
          ++failed_trials;
        }
      }
    }
  }
  return failed_trials;
}

/// The same, for a scenario that would prove nothing if it allocated nothing.
template <class Pool>
void survive_each_failure(const std::function<void(trial<Pool>&)>& prepare,
                          const std::function<void(trial<Pool>&)>& scenario) {
  const int failed_trials = fail_each_allocation<Pool>(prepare, scenario);
  testing::Test::RecordProperty("failed_allocations", failed_trials);
  EXPECT_GT(failed_trials, 0);
}

}  // namespace millrace::stress
