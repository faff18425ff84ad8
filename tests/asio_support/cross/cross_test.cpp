// Makes every call under every policy, from every kind of thread, to a pool in every condition.

#include "asio_support/cross/calls.hpp"
#include "asio_support/cross/cell.hpp"
#include "support/counters.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/uncaught_log.hpp"

#include <gtest/gtest.h>
#include <boost/asio/executor_work_guard.hpp>
#include <cstdlib>
#include <optional>
#include <thread>

namespace millrace::test::cross {
namespace {

enum class caller : std::uint8_t { outside, worker, other_worker, completion, completion_of_a_refusal };

struct condition {
  const char* name;
  bool full = false, closed_before = false, closed_during = false;
};

constexpr std::array every_condition{
    condition{.name = "idle"}, condition{.name = "full", .full = true},
    condition{.name = "closing", .closed_before = true},
    condition{.name = "full, then closing", .full = true, .closed_during = true}};

struct policy {
  const char* name;
  rejection_policy on_full;
  bool always_runs = false;
};

std::vector<policy> every_policy() {
  using boost::system::error_code;
  return {
      {"abort", rejection::abort()},
      {"caller_runs", rejection::caller_runs()},
      {"discard", rejection::discard()},
      {"discard_oldest", rejection::discard_oldest()},
      {"wait", rejection::wait()},
      {"wait with a timeout", rejection::wait(1h)},
      {"a custom policy that drops", rejection::custom([](task /*work*/, error_code /*why*/) {})},
      {"a custom policy that runs", rejection::custom([](task work, error_code /*why*/) { work(); }), true}};
}

/// Changes as soon as a call has reached the pool.
std::uint64_t offers_to(const pool_control& pool) {
  const pool_stats now = pool.stats();
  return now.accepted + now.rejected + now.waiting_producers;
}

/// A thread that hangs still refers to its cell, so the test cannot go on.
void await(const char* what, const std::function<bool()>& happened) {
  if (eventually(happened)) return;
  ADD_FAILURE() << "gave up waiting until " << what;
  std::abort();
}

class Cross : public testing::Test {
 protected:
  Cross() { closed_pool_.shutdown(); }

  void try_every_cell(caller from) {
    const std::vector<call> calls = every_call();
    for (const policy& rule : every_policy()) {
      for (const condition& state : every_condition) {
        for (const call& way : calls) {
          SCOPED_TRACE(way.name + ", under " + rule.name + ", on a pool that is " + state.name);
          try_cell(way, rule, state, from);
          if (HasFailure()) return;
        }
      }
    }
  }

 private:
  void try_cell(const call& way, const policy& rule, const condition& state, caller from) {
    std::optional<cell> on;
    on.emplace(pool_options{.core_threads = 1,
                            .max_threads = 1,
                            .queue_capacity = 1,
                            .on_full = rule.on_full,
                            .on_uncaught = uncaught_.handler()},
               io_, other_pool_);
    const std::shared_ptr<story> seen = on->seen;
    make_call(*on, way, state, from);
    await("the caller is told", [&] { return is_told(*on); });
    on->pool.join();
    EXPECT_TRUE(counters_balance(on->pool));
    const bool counted = on->pool.stats().rejected != 0;
    on.reset();
    await("the function and the handler are destroyed", [&] {
      poll();
      return seen.use_count() == 1;
    });

    const int runs = seen->runs;
    EXPECT_EQ(seen->tellings, 1);
    if (seen->told == outcome::offered) {
      EXPECT_TRUE(runs == 1 || (runs == 0 && counted)) << "it ran " << runs << " times";
    } else {
      EXPECT_EQ(runs, seen->told == outcome::runs ? 1 : 0);
    }
    if (way.is_handler || (!state.full && !state.closed_before && !way.cancels)) {
      EXPECT_EQ(runs, 1) << "nothing was in its way";
    } else if (state.closed_before && !rule.always_runs) {
      EXPECT_EQ(runs, 0) << "the pool was shut down";
    }
    EXPECT_EQ(uncaught_.entries(), std::vector<std::string>());
  }

  /// Puts the caller in place and the pool in its condition, makes the call, and frees the worker.
  void make_call(cell& on, const call& way, const condition& state, caller from) {
    const auto busy = asio::make_work_guard(on.pool);  // Or a closing pool could end before the call.
    std::atomic<bool> on_worker{false};
    std::atomic<bool> returned{false};
    gate start;
    const std::jthread outsider = call_from(from, on, [&, wait = start.waiter()] {
      on_worker = on.pool.get_executor().running_in_this_thread();
      wait();
      try {
        way.make(on);
      } catch (const boost::system::system_error&) {
        on.seen->tell(outcome::never_runs);
      }
      returned = true;
    });
    await("the caller is in place", [&] { return start.arrivals() == 1; });

    std::optional<blocker> stuck;
    if ((state.full || state.closed_before) && !on_worker) stuck.emplace(on.pool);
    if (state.full) {
      EXPECT_FALSE(on.pool.try_execute([] {}));
    }
    if (state.closed_before) on.pool.shutdown();

    const std::uint64_t offers = offers_to(on.pool);
    start.open();
    await("the call reaches the pool", [&] { return returned || offers_to(on.pool) != offers; });
    if (state.closed_during) on.pool.shutdown();
    stuck.reset();
    await("the call returns", [&] { return returned.load(); });
  }

  std::jthread call_from(caller from, cell& on, std::function<void()> action) {
    const auto completion = [action](const std::exception_ptr& /*error*/) { action(); };
    switch (from) {
      case caller::outside:
        return std::jthread(std::move(action));
      case caller::worker:
        on.pool.execute(std::move(action));
        break;
      case caller::other_worker:
        other_pool_.execute(std::move(action));
        break;
      case caller::completion:
        on.pool.submit([] {}, completion);
        break;
      case caller::completion_of_a_refusal:
        closed_pool_.submit([] {}, completion);
        break;
    }
    return {};
  }

  bool is_told(cell& on) {
    poll();
    if (on.promised.valid() && on.promised.wait_for(0s) == std::future_status::ready) {
      // Shared, so that the state that owns the exception outlives the handler that reads it.
      const std::shared_future<void> result = on.promised.share();
      on.tell_of([&] {
        result.get();
        return outcome::runs;
      });
    }
    return on.seen->tellings != 0;
  }

  void poll() {
    io_.restart();
    io_.poll();
  }

  uncaught_log uncaught_;
  asio::io_context io_;
  thread_pool_executor other_pool_{1};
  thread_pool_executor closed_pool_{1};
};

TEST_F(Cross, EveryCallFromOutsideEndsOnce) { try_every_cell(caller::outside); }
TEST_F(Cross, EveryCallFromAWorkerEndsOnce) { try_every_cell(caller::worker); }
TEST_F(Cross, EveryCallFromAnotherPoolsWorkerEndsOnce) { try_every_cell(caller::other_worker); }
TEST_F(Cross, EveryCallFromACompletionEndsOnce) { try_every_cell(caller::completion); }
TEST_F(Cross, EveryCallFromTheCompletionOfARefusalEndsOnce) {
  try_every_cell(caller::completion_of_a_refusal);
}

}  // namespace
}  // namespace millrace::test::cross
