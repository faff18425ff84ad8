// Submitting against the life cycles of the pool and of its workers.

#include "interleavings/rig.hpp"

#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

namespace millrace::interleavings {
namespace {

void submit_against_shutdown() {
  rig pool(any_pool());
  pool.warm_up();
  errand& first = pool.add();
  errand& second = pool.add();
  errand& late = pool.add();
  pool.race({[&] { pool.offer(first); }, [&] { pool.offer(second); },
             [&] {
               pool->shutdown();
               pool.offer(late);
             }});
  either_way(first.refusal == errc::shut_down);
  check(late.refusal == errc::shut_down, "a task is refused after shutdown");
  pool.check_all_ran();
  check(pool->is_terminated(), "a drained pool terminates with nobody waiting for it");
  pool.finish();
}

void submit_against_shutdown_now() {
  rig pool(any_pool());
  pool.warm_up();
  errand& first = pool.add();
  errand& second = pool.add();
  std::vector<task> unstarted;
  pool.race(
      {[&] { pool.offer(first); }, [&] { pool.offer(second); }, [&] { unstarted = pool->shutdown_now(); }});
  await_rest();
  check(pool->is_terminated(), "a stopped pool terminates with nobody waiting for it");
  either_way(unstarted.empty());
  check(pool->stats().abandoned == unstarted.size(), "every task that is taken away is returned");
  for (task& returned : unstarted) returned();
  pool.runs_outside_pool = static_cast<int>(unstarted.size());
  pool.check_all_ran();
  pool.finish();
}

void submit_against_both_shutdowns() {
  rig pool(any_pool());
  pool.warm_up();
  errand& work = pool.add();
  pool.race({[&] { pool.submit(work); }, [&] { pool->stop(); },
             [&] {
               pool->join();
               check(pool->is_terminated(), "join() returns only after termination");
               check(!work.accepted || work.bodies == 0, "every accepted task ends before termination");
             }});
  if (work.accepted && either_way(work.runs == 0)) {
    check(work.outcome() == errc::shut_down, "an abandoned task says why");
  }
  pool.finish();
}

void submit_against_last_worker_retiring() {
  pool_options options = any_pool();
  options.allow_core_timeout = options.keep_alive.count() != 0;
  if (!options.allow_core_timeout) options.core_threads = 0;
  const bool roomy = options.queue_capacity == 3 && !resized();
  rig pool(std::move(options));
  pool.execute(pool.add());
  if (coin()) await_rest();
  errand& first = pool.add();
  errand& second = pool.add();
  pool.race({[&] { pool.advance(tick); }, [&] { pool.offer(first); },
             [&] {
               if (coin()) pool.offer(second);
             }});
  check(!roomy || (!first.refusal && !second.refusal), "no task is refused while there is room");
  pool.check_all_ran();
  pool.advance(tick);
  await_rest();
  check(resized() || pool->stats().pool_size == 0, "idle workers leave after keep_alive");
  pool.finish();
}

void submit_against_one_of_two_retiring() {
  gate hold;
  pool_options options = fixed_pool(2, 2);
  options.keep_alive = tick;
  options.allow_core_timeout = true;
  rig pool(std::move(options));
  pool->prestart_core_threads();
  await_rest();
  const auto execute = [&] { pool.execute(pool.add(hold.passage())); };
  pool.race({[&] { pool.advance(tick); }, execute, execute});
  pool.check_all_ran();  // While they hold their workers: no task waits in a pool below its core size.
  hold.open();
  pool.finish();
}

void submit_against_parking() {
  rig pool(fixed_pool(between(1, 2), 4));
  pool->prestart_core_threads();
  pool.warm_up();
  errand& first = pool.add();
  errand& second = pool.add();
  errand& third = pool.add();
  pool.race({[&] {
               pool.offer(first);
               if (coin()) pool.offer(second);
             },
             [&] {
               if (coin()) pool.offer(third);
             }});
  check(resized() || !(first.refusal || second.refusal || third.refusal), "there was room for all");
  pool.check_all_ran();
  pool.finish();
}

void no_task_waits_beside_an_idle_worker() {
  gate hold;
  const std::size_t threads = between(2, 3);
  rig pool(fixed_pool(threads, 4));
  pool->prestart_core_threads();
  pool.warm_up();
  const auto offer = [&] { pool.offer(pool.add(hold.passage())); };
  pool.race({offer, [&] {
               for (std::size_t count = 1; count < threads; ++count) offer();
             }});
  await_rest();
  const pool_stats stats = pool->stats();
  check(stats.queue_size == 0 || stats.active_threads == stats.pool_size, "each task wakes a worker");
  if (!resized()) pool.check_all_ran();
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void submit_against_failing_thread_starts() {
  int failures = 0;
  const auto most_failures = static_cast<int>(between(1, 2));
  pool_options options = any_pool();
  options.threads = [&, start = native_threads()](std::string name, task body) {
    check(simulation::mutexes_held() == 0, "a thread factory runs under no pool lock");
    simulation::step();
    if (failures < most_failures && coin()) {
      ++failures;
      throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
    }
    return start(std::move(name), std::move(body));
  };
  rig pool(std::move(options));
  errand& first = pool.add();
  errand& second = pool.add();
  pool.race({[&] { pool.offer(first); }, [&] { pool.offer(second); },
             [&] {
               if (coin()) pool->shutdown();
             }});
  either_way(first.refusal == errc::no_thread);
  // A task may be queued behind a slow start that then fails. The next wait for termination tries again.
  await_rest();
  const bool stranded = first.accepted != first.returned || second.accepted != second.returned;
  check(!stranded || pool.uncaught != 0, "a task that is left without a worker is reported");
  pool.finish();
  pool.check_all_ran();
}

void submit_against_a_stuck_thread_start() {
  gate starting;
  gate may_start;
  pool_options options = fixed_pool(1, 2);
  options.threads = [&, start = native_threads()](std::string name, task body) {
    starting.open();
    may_start.pass();
    return start(std::move(name), std::move(body));
  };
  rig pool(std::move(options));
  pool.race({[&] { pool.offer(pool.add()); },
             [&] {
               starting.pass();
               pool.offer(pool.add());
               may_start.open();
             }});
  pool.check_all_ran();
  pool.finish();
}

void submit_against_worker_replacement() {
  rig pool(any_pool());
  errand& thrower = pool.add([] { throw std::runtime_error("thrown by a task"); });
  errand& next = pool.add();
  pool.execute(thrower);
  pool.race({[&] { pool.offer(next); },
             [&] {
               if (coin()) pool->shutdown();
             }});
  pool.check_all_ran();
  check(pool.uncaught == 1, "the exception is reported once");
  pool.finish();
}

void wait_idle_against_running_tasks() {
  rig pool(any_pool());
  errand& child = pool.add();
  errand& parent = pool.add([&] { pool.offer(child); });
  pool.race({[&] {
    pool.offer(parent);
    check(pool->wait_idle(forever), "the pool becomes idle");
    check(parent.returned == parent.accepted && child.returned == child.accepted,
          "idle means that all has run");
    parent.memory.write();
    child.memory.write();
  }});
  pool.finish();
}

void destructor_against_running_tasks() {
  rig pool(any_pool());
  pool.warm_up();
  errand& first = pool.add();
  errand& second = pool.add();
  pool.race({[&] { pool.offer(first); }, [&] { pool.offer(second); }});
  pool.destroy_pool();
  check(first.returned == first.accepted && second.returned == second.accepted,
        "the destructor finishes accepted tasks");
  pool.check_all_ran();
}

void destructor_in_a_task_of_the_pool() {
  gate calls_returned;
  gate destroyed;
  rig pool(any_pool());
  errand& other = pool.add();
  pool.execute(pool.add([&] {
    calls_returned.pass();
    pool.destroy_pool();
    check(other.returned == other.accepted, "the destructor finishes accepted tasks");
    destroyed.open();
  }));
  pool.race({[&] { pool.offer(other); }});
  calls_returned.open();
  destroyed.pass();
  pool.check_all_ran();
}

const scenario_group submission_scenarios(
    "Submit", resizing::also,
    {{"AgainstShutdown", submit_against_shutdown},
     {"AgainstShutdownNow", submit_against_shutdown_now},
     {"AgainstBothShutdowns", submit_against_both_shutdowns},
     {"AgainstLastWorkerRetiring", submit_against_last_worker_retiring},
     {"AgainstParking", submit_against_parking},
     {"NoTaskWaitsBesideAnIdleWorker", no_task_waits_beside_an_idle_worker},
     {"AgainstFailingThreadStarts", submit_against_failing_thread_starts},
     {"AgainstWorkerReplacement", submit_against_worker_replacement},
     {"ThenWaitIdle", wait_idle_against_running_tasks},
     {"ThenDestroy", destructor_against_running_tasks},
     {"ThenDestroyInATask", destructor_in_a_task_of_the_pool}});

const scenario_group spawning_scenarios("Submit", resizing::left_out,
                                        {{"AgainstOneOfTwoRetiring", submit_against_one_of_two_retiring},
                                         {"AgainstAStuckThreadStart", submit_against_a_stuck_thread_start}});

}  // namespace
}  // namespace millrace::interleavings
