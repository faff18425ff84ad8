#include "stress/exhaustion/trial.hpp"
#include "support/test_pool.hpp"

#include <exception>
#include <functional>

namespace millrace::stress {
namespace {

using core_trial = trial<test::scheduled_test_pool>;
constexpr auto sweep = survive_each_failure<test::scheduled_test_pool>;

void cold(core_trial& /*run*/) {}
void busy(core_trial& run) { run.occupy_workers(); }

void execute(core_trial& run, std::size_t count) {
  run.offer(count, [&](slot& work) { run.pool->execute(work.job()); });
}

void submit(core_trial& run, std::size_t count) {
  run.offer(count, [&](slot& work) { work.result = run.pool->submit(work.job()); });
}

void schedule(core_trial& run, std::size_t count) {
  run.offer(count, [&](slot& work) { work.result = run.pool->schedule(1min, work.job()); });
}

void post(core_trial& run, std::size_t count) {
  run.offer(count, [&](slot& work) {
    work.is_handler = true;
    run.pool->post(work.job());
  });
}

void full(core_trial& run) {
  busy(run);
  submit(run, core_trial::capacity - 1);
  execute(run, 1);
}

void full_with_timers_and_handlers(core_trial& run) {
  full(run);
  schedule(run, 3);
  post(run, 2);
}

TEST(FailedAllocation, Execute) {
  sweep(cold, [](core_trial& run) { execute(run, 8); });
}

TEST(FailedAllocation, TryExecute) {
  sweep(cold, [](core_trial& run) {
    run.offer(8, [&](slot& work) { work.refused = run.pool->try_execute(work.job()).failed(); });
  });
}

TEST(FailedAllocation, Submit) {
  sweep(cold, [](core_trial& run) { submit(run, 8); });
}

TEST(FailedAllocation, Post) {
  sweep(cold, [](core_trial& run) { post(run, 4); });
}

TEST(FailedAllocation, GrowingBacklog) {
  // These jobs are stored inline, so that the allocations are those of the queues.
  const auto scenario = [](core_trial& run) {
    run.offer(70, [&](slot& work) { run.pool->execute([&work] { ++work.runs; }); });
    run.offer(70, [&](slot& work) {
      work.is_handler = true;
      run.pool->post([&work] { ++work.runs; });
    });
  };
  sweep(
      [](core_trial& run) {
        busy(run);
        run.pool->reconfigure({.queue_capacity = unbounded});
      },
      scenario);
}

TEST(FailedAllocation, SubmitFromAWorker) {
  sweep(cold, [](core_trial& run) {
    run.pool
        ->submit([&] {
          submit(run, 3);
          if (run.slots[0].result.valid()) run.slots[0].result.wait();
        })
        .wait();
  });
}

TEST(FailedAllocation, Deadlines) {
  sweep(busy, [](core_trial& run) {
    run.offer(2, [&](slot& work) { work.result = run.pool->submit({.max_wait = 1s}, work.job()); });
    run.offer(1, [&](slot& work) { run.pool->execute({.max_wait = 1s}, work.job()); });
    run.offer(1, [&](slot& work) { work.result = run.pool->submit({.timeout = 24h}, work.job()); });
    run.clock->advance(2s);
  });
}

TEST(FailedAllocation, EveryPolicy) {
  const auto run_here = [](task work, detail::error_code /*why*/) { work(); };
  for (const rejection_policy& policy :
       {rejection::abort(), rejection::caller_runs(), rejection::discard(), rejection::discard_oldest(),
        rejection::wait(100us), rejection::custom(run_here)}) {
    SCOPED_TRACE(to_string(policy.kind()));
    sweep(
        [&](core_trial& run) {
          full(run);
          run.pool->reconfigure({.on_full = policy});
        },
        [](core_trial& run) { submit(run, 2); });
  }
}

TEST(FailedAllocation, AdmittingABlockedProducer) {
  sweep(
      [](core_trial& run) {
        full(run);
        run.pool->reconfigure({.on_full = rejection::wait()});
      },
      [](core_trial& run) {
        run.held.open();
        submit(run, 4);
      });
}

TEST(FailedAllocation, ReplacingAWorkerThatThrew) {
  sweep(
      [](core_trial& run) {
        busy(run);
        run.pool->execute([] { throw std::exception(); });
        submit(run, 3);
      },
      cold);
}

TEST(FailedAllocation, Schedule) {
  sweep(cold, [](core_trial& run) { schedule(run, 5); });
}

TEST(FailedAllocation, PeriodicTask) {
  sweep(cold, [](core_trial& run) {
    run.offer(1, [&](slot& work) {
      // It ends itself in its third run. Only that one counts as the job.
      auto body = [job = work.job(), count = 0]() mutable {
        if (++count < 3) return;
        job();
        throw last_run();
      };
      work.result = run.pool->schedule_at_fixed_rate(1s, 1s, std::move(body)).finished();
    });
  });
}

TEST(FailedAllocation, Cancel) {
  sweep(full_with_timers_and_handlers, [](core_trial& run) {
    for (slot& work : run.slots) {
      if (work.result.valid()) work.refused = work.result.cancel();
    }
    run.pool->purge();
    submit(run, 3);
  });
}

TEST(FailedAllocation, ResizeAndDump) {
  sweep(full_with_timers_and_handlers, [](core_trial& run) {
    core_trial::attempt([&] { static_cast<void>(run.pool->dump()); });
    run.pool->reconfigure({.core_threads = 4, .max_threads = 4});
  });
}

TEST(FailedAllocation, Shutdown) {
  sweep(full_with_timers_and_handlers, [](core_trial& run) {
    run.pool->shutdown();
    submit(run, 1);
  });
}

TEST(FailedAllocation, ShutdownNow) {
  sweep(full_with_timers_and_handlers, [](core_trial& run) {
    for (task& unstarted : run.pool->shutdown_now()) unstarted();
  });
}

void expect_no_allocation(const std::function<void(core_trial&)>& scenario) {
  EXPECT_EQ(fail_each_allocation<test::scheduled_test_pool>(full_with_timers_and_handlers, scenario), 0);
}

TEST(NeedsNoMemory, Stop) {
  expect_no_allocation([](core_trial& run) { run.pool->stop(); });
}

TEST(NeedsNoMemory, ShutdownGracefully) {
  expect_no_allocation([](core_trial& run) { run.pool->shutdown_gracefully(0s); });
}

// Whether this allocates is a race with the workers that it frees.
TEST(FailedAllocation, Destructor) {
  fail_each_allocation<test::scheduled_test_pool>(full_with_timers_and_handlers, [](core_trial& run) {
    run.held.open();
    run.pool.reset();
  });
}

}  // namespace
}  // namespace millrace::stress
