#include "support/async_calls.hpp"
#include "support/dice.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace millrace::test {
namespace {

/// One submission, and all that came of it. It listens as a completion token does.
struct ticket final : detail::record_listener {
  void on_ready(bool /*on_worker*/) override { ++completions; }

  std::atomic<int> runs{0};
  std::atomic<int> completions{0};
  bool refused = false;
  bool cancelled = false;
  future<void> result;
  std::shared_ptr<recording_callback> admitted;
};

/// Several threads submit, cancel, move the clock and reconfigure, and at some point shut the pool down.
class mixed_load {
 public:
  mixed_load(dice random, queue_factory queue)
      : random_(random),
        pool_({.core_threads = 2,
               .max_threads = 4,
               .keep_alive = 5ms,
               .queue_capacity = 4,
               .queue = std::move(queue),
               .clock = clock_,
               .max_waiters = 8,
               .timing = random_.one_in(2)}) {}

  void run() {
    {
      std::vector<std::jthread> producers;
      producers.reserve(producer_count);
      for (std::size_t producer = 0; producer < producer_count; ++producer) {
        producers.emplace_back(&mixed_load::produce, this, random_.fork(), producer * share);
      }
    }
    clock_->advance(1s);  // Delayed tasks outlive shutdown().
    ASSERT_TRUE(pool_.await_termination(patience));
  }

  void check() {
    std::uint64_t runs = 0;
    for (ticket& each : tickets_) {
      check(each);
      runs += static_cast<std::uint64_t>(each.runs);
    }
    const pool_stats stats = pool_.stats();
    EXPECT_TRUE(counters_balance(pool_));
    EXPECT_EQ(stats.accepted + stats.rejected, tickets_.size());
    EXPECT_EQ(stats.completed + stats.ran_in_caller, runs);
    EXPECT_EQ(stats.queue_size + stats.scheduled + stats.waiting_producers + stats.pool_size, 0U);
    EXPECT_LE(stats.largest_pool_size, 4U);
    EXPECT_TRUE(eventually([&] { return capture_.use_count() == 1; }));
  }

 private:
  static constexpr std::size_t producer_count = 3, share = 200;

  static void check(ticket& each) {
    ASSERT_LE(each.runs, each.refused || each.cancelled ? 0 : 1);
    if (each.admitted && each.admitted->outcome()) {
      ASSERT_EQ(each.runs, 0);
    }
    if (!each.result.valid()) return;
    const error_code outcome = error_of(each.result);
    ASSERT_TRUE(eventually([&] { return each.completions > 0; }));
    ASSERT_EQ(each.completions, 1);
    ASSERT_EQ(outcome == operation_aborted(), each.cancelled) << outcome.message();
    ASSERT_TRUE(outcome == timed_out() || each.runs == (outcome ? 0 : 1)) << outcome.message();
  }

  void produce(dice random, std::size_t first) {
    // One producer is sure to close the pool; the others may get there first.
    const std::size_t close_at = share / 2 + random.below(first == 0 ? share / 2 : 2 * share);
    for (std::size_t step = 0; step < share; ++step) {
      ticket& fresh = tickets_[first + step];
      fresh.refused = error_thrown_by([&] { submit(random, fresh); }).failed() || fresh.refused;
      if (fresh.result.valid() && !detail::future_access::record(fresh.result).listen(fresh))
        ++fresh.completions;
      if (random.one_in(3)) cancel(tickets_[first + step - random.below(std::min<std::size_t>(step + 1, 4))]);
      if (random.one_in(4)) clock_->advance(random.millis_below(3));
      if (random.one_in(10)) reconfigure(random);
      if (random.one_in(50)) pool_.purge();
      if (step == close_at) random.one_in(2) ? pool_.shutdown() : pool_.stop();
    }
  }

  void submit(dice& random, ticket& fresh) {
    const auto body = [&fresh, held = capture_, yields = random.one_in(4)] {
      ++fresh.runs;
      if (yields) std::this_thread::yield();
    };
    task_options options{.priority = static_cast<int>(random.below(3))};
    if (random.one_in(4)) options.max_wait = random.millis_below(3);
    if (random.one_in(6)) options.timeout = random.millis_below(3);
    switch (random.below(7)) {
      case 0:
        pool_.execute(body);
        break;
      case 1:
        fresh.refused = pool_.try_execute(options, body).failed();
        break;
      case 2:
        fresh.admitted = execute_when_room(pool_, detail::with_options(body, std::move(options)));
        break;
      case 3:
        fresh.result = pool_.schedule(random.millis_below(3), body);
        break;
      case 4:
        fresh.result = submit_for_token(pool_, body, options);
        break;
      default:
        fresh.result = pool_.submit(options, body);
    }
  }

  void cancel(ticket& chosen) {
    if (chosen.admitted) detail::stop_waiting_for_room(pool_.core(), *chosen.admitted);
    if (chosen.result.cancel()) {
      EXPECT_FALSE(std::exchange(chosen.cancelled, true));
    }
  }

  void reconfigure(dice& random) {
    const std::vector policies{rejection::abort(),
                               rejection::caller_runs(),
                               rejection::discard(),
                               rejection::discard_oldest(),
                               rejection::wait(),
                               rejection::wait(100us),
                               rejection::custom([](task /*work*/, error_code /*why*/) {})};
    const std::size_t max_threads = 1 + random.below(4);
    pool_.reconfigure({.core_threads = random.below(max_threads + 1),
                       .max_threads = max_threads,
                       .allow_core_timeout = random.one_in(2),
                       .queue_capacity = random.below(8),
                       .on_full = policies[random.below(policies.size())],
                       .grow = random.one_in(2) ? growth::eager : growth::queue_first});
  }

  dice random_;
  std::shared_ptr<manual_clock> clock_ = std::make_shared<manual_clock>();
  std::shared_ptr<int> capture_ = std::make_shared<int>();
  std::vector<ticket> tickets_{producer_count * share};
  scheduled_test_pool pool_;
};

using MixedLoad = testing::TestWithParam<queue_kind>;
INSTANTIATE_TEST_SUITE_P(Queues, MixedLoad, testing::ValuesIn(queue_kinds()),
                         testing::PrintToStringParamName());

TEST_P(MixedLoad, EveryTaskEndsExactlyOnceAndTheCountersBalance) {
  dice random = dice::from_environment();
  for (int round = 0; round < 20 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    mixed_load load(random.fork(), GetParam().make());
    ASSERT_NO_FATAL_FAILURE(load.run());
    load.check();
  }
}

}  // namespace
}  // namespace millrace::test
