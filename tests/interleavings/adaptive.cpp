// The controller of `growth::adaptive` against submissions, waiting producers and the end of the pool.

#include "interleavings/rig.hpp"

#include <chrono>
#include <cstddef>
#include <utility>

namespace millrace::interleavings {
namespace {

pool_options adaptive_pool(std::size_t most, std::size_t capacity) {
  pool_options options = fixed_pool(between(0, 1), capacity);
  options.max_threads = most;
  options.keep_alive = coin() ? tick : 0 * tick;
  options.grow = growth::adaptive;
  return options;
}

/// Sleeps as the controller does, so that either may wake in the middle of the other's work.
void sleep_for_samples(std::size_t count) {
  constexpr std::chrono::milliseconds period{5};
  for (; count != 0; --count) simulation::block(&count, simulation::now() + period);
}

/// It takes about ten samples to find a stall.
void sleep_until_about_the_stall() { sleep_for_samples(between(0, 12)); }

void submission_against_the_controller_going_to_sleep() {
  gate hold;
  gate ran;
  rig pool(adaptive_pool(2, 4));
  pool.occupy_worker(hold);
  errand& withdrawn = pool.add();
  pool.submit(withdrawn);
  errand& work = pool.add([&] { ran.open(); });
  pool.race({[&] { withdrawn.result.cancel(); },
             [&] {
               sleep_for_samples(between(0, 2));
               coin() ? pool.execute(work) : pool.post(work);
             }});
  ran.pass();  // With the first worker stuck, this wait ends only if the controller adds one.
  hold.open();
  pool.finish();
}

// Each submitter may count on the same idle worker.
void submission_against_the_last_idle_worker() {
  constexpr std::size_t jobs = 2;
  gate all_started;
  std::size_t started = 0;
  rig pool(adaptive_pool(between(2, 3), 4));
  pool.warm_up();
  const auto meet = [&] { ++started == jobs ? all_started.open() : all_started.pass(); };
  const auto add_one = [&] { coin() ? pool.execute(pool.add(meet)) : pool.post(pool.add(meet)); };
  pool.race({add_one, add_one});
  all_started.pass();
  pool.check_all_ran();
  check(simulation::timed_waits() == 0, "the controller sleeps while no work waits");
  pool.finish();
}

// A task that its key holds back has the only place, so no queued task shows that the producer waits.
void waiting_producer_against_the_controller() {
  gate hold;
  pool_options options = adaptive_pool(between(2, 3), 1);
  options.on_full = rejection::wait();
  rig pool(std::move(options));
  const auto submit_with_key = [&](errand& work) {
    pool.attempt(work, [&] { work.result = pool->submit(task_options{.key = "key"}, pool.body_of(work)); });
  };
  submit_with_key(pool.add(hold.passage()));
  await_rest();
  errand& rival = pool.add();
  const bool rival_is_held = coin();
  pool.race({[&] { rival_is_held ? submit_with_key(rival) : pool.execute(rival); },
             [&] {
               sleep_for_samples(between(0, 2));
               pool.execute(pool.add([&] { hold.open(); }));
             }});
  hold.pass();
  pool.check_all_ran();
  check(pool->stats().rejected == 0, "a producer that waits gets in");
  pool.finish();
}

void controller_against_shutdown() {
  gate hold;
  rig pool(adaptive_pool(2, 4));
  pool.occupy_worker(hold);
  errand& work = pool.add([&] { hold.open(); });
  const bool stops = coin();
  pool.race({[&] { pool.submit(work); },
             [&] {
               if (coin()) sleep_until_about_the_stall();
               stops ? pool->stop() : pool->shutdown();
             }});
  if (either_way(work.accepted) && either_way(work.outcome().failed())) {
    check(stops && work.outcome() == errc::shut_down, "a backlog gets a worker after shutdown()");
  }
  hold.open();
  await_rest();
  check(pool->is_terminated(), "the controller does not hold off termination");
  pool.finish();
}

void controller_against_destruction() {
  gate hold;
  rig pool(adaptive_pool(2, 4));
  pool.occupy_worker(hold);
  errand& work = pool.add([&] { hold.open(); });
  pool.execute(work);
  const bool stuck = coin();
  pool.race({[&] {
               if (coin()) sleep_until_about_the_stall();
               pool.destroy_pool();
               check(work.returned && work.bodies == 0, "the destructor finishes the backlog");
             },
             [&] {
               if (stuck) return;
               sleep_until_about_the_stall();
               hold.open();
             }});
  check(pool.terminations == (pool.observed ? 1 : 0), "the pool terminates once");
}

const scenario_group adaptive_scenarios(
    "Adaptive", resizing::left_out,
    {{"SubmissionAgainstTheControllerGoingToSleep", submission_against_the_controller_going_to_sleep},
     {"SubmissionAgainstTheLastIdleWorker", submission_against_the_last_idle_worker},
     {"WaitingProducerAgainstTheController", waiting_producer_against_the_controller},
     {"ControllerAgainstShutdown", controller_against_shutdown},
     {"ControllerAgainstDestruction", controller_against_destruction}});

}  // namespace
}  // namespace millrace::interleavings
