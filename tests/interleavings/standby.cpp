// While others are busy, one idle worker sleeps for short periods, and takes what they have left waiting.

#include "interleavings/rig.hpp"

#include <array>
#include <chrono>
#include <cstddef>

namespace millrace::interleavings {
namespace {

struct prestarted_pool : rig {
  prestarted_pool(std::size_t threads, std::size_t capacity)
      : rig({.core_threads = threads,
             .keep_alive = tick,
             .allow_core_timeout = coin(),
             .queue_capacity = capacity,
             .on_full = rejection::wait()}) {
    (*this)->prestart_core_threads();
  }

  void burst() {
    for (std::size_t left = between(2, 4); left != 0; --left) coin() ? execute(add()) : post(add());
  }
};

void standby_against_a_long_job() {
  gate hold;
  prestarted_pool pool(between(2, 3), 8);
  pool.race({[&] {
               pool.burst();
               pool.execute(pool.add(hold.passage()));
               pool.burst();
             },
             [&] {
               if (coin()) pool.schedule(pool.add(), 0 * tick);
             }});
  pool.check_all_ran();  // While the long job holds its worker.
  hold.open();
  pool.finish();
}

// A worker wakes nobody for its lone job if there is a standby, which may be about to park, or take another.
void standby_against_a_lone_job() {
  gate hold;
  rig pool(fixed_pool(between(2, 3), 8));
  pool->prestart_core_threads();
  pool.race({[&] {
               pool.post(pool.add([&] {
                 if (coin()) pool.post(pool.add());
                 if (coin()) simulation::nap();
                 coin() ? pool.execute(pool.add()) : pool.post(pool.add());
                 hold.pass();
               }));
             },
             [&] {
               if (coin()) pool.post(pool.add());
             }});
  pool.check_all_ran();  // While the job that queued it holds its worker.
  check(simulation::timed_waits() == 0, "the standby parks when nothing moves");
  hold.open();
  pool.finish();
}

// The job pauses for about a period, so that it posts just as the standby finds nothing moving, and parks.
void lone_job_against_the_last_period() {
  rig pool(fixed_pool(2, 8));
  pool->prestart_core_threads();
  std::array<gate, 6> rounds;
  pool.post(pool.add([&] {
    for (gate& ran : rounds) {
      pool.post(pool.add([&ran] { ran.open(); }));
      ran.pass();
      simulation::block(&ran, simulation::now() + std::chrono::microseconds(400));
    }
  }));
  pool.check_all_ran();
  pool.finish();
}

void standby_against_waiting_producers() {
  prestarted_pool pool(between(2, 3), between(0, 1));
  pool.race({[&] { pool.burst(); }, [&] { pool.burst(); },
             [&] {
               if (coin()) pool.advance(tick);
             }});
  pool.check_all_ran();
  pool.finish();
}

void standby_against_shutdown() {
  prestarted_pool pool(between(2, 3), 8);
  const bool stops = coin();
  pool.race({[&] {
    pool.burst();
    stops ? pool->stop() : pool->shutdown();
  }});
  await_rest();
  check(pool->stats().state == run_state::terminated, "the standby leaves a closed pool");
  if (!stops) pool.check_all_ran();
  pool.finish();
}

void standby_against_a_closing_pools_backlog() {
  constexpr std::size_t threads = 3;
  gate hold;
  rig pool({.core_threads = threads, .keep_alive = forever, .queue_capacity = 16});
  pool->prestart_core_threads();
  pool.reconfigure({.core_threads = 1});  // So that a worker that leaves is not replaced.
  for (int count = 0; count < 6; ++count) pool.execute(pool.add());
  for (std::size_t count = 0; count < threads; ++count) pool.execute(pool.add(hold.passage()));
  pool->shutdown();
  pool.check_all_ran();  // While they hold their workers.
  hold.open();
  pool.finish();
}

const scenario_group long_job_scenarios("Standby", resizing::left_out,
                                        {{"AgainstALongJob", standby_against_a_long_job},
                                         {"AgainstALoneJob", standby_against_a_lone_job},
                                         {"LastPeriodAgainstALoneJob", lone_job_against_the_last_period},
                                         {"AgainstAClosingPoolsBacklog",
                                          standby_against_a_closing_pools_backlog}});

const scenario_group standby_scenarios("Standby", resizing::also,
                                       {{"AgainstWaitingProducers", standby_against_waiting_producers},
                                        {"AgainstShutdown", standby_against_shutdown}});

}  // namespace
}  // namespace millrace::interleavings
