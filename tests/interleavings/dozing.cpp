// An idle worker dozes while busy ones race through tiny jobs. Here any progress counts as such a race.

#include "interleavings/rig.hpp"

#include <cstddef>

namespace millrace::interleavings {
namespace {

/// Idle workers on the one queue whose pace they watch.
struct brisk_pool : rig {
  brisk_pool(std::size_t threads, std::size_t capacity)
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

void doze_against_a_long_job() {
  gate hold;
  brisk_pool pool(between(2, 3), 8);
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

void doze_against_waiting_producers() {
  brisk_pool pool(between(2, 3), between(0, 1));
  pool.race({[&] { pool.burst(); }, [&] { pool.burst(); },
             [&] {
               if (coin()) pool.advance(tick);
             }});
  pool.check_all_ran();
  pool.finish();
}

void doze_against_shutdown() {
  brisk_pool pool(between(2, 3), 8);
  const bool stops = coin();
  pool.race({[&] {
    pool.burst();
    stops ? pool->stop() : pool->shutdown();
  }});
  await_rest();
  check(pool->stats().state == run_state::terminated, "a dozing worker leaves a closed pool");
  if (!stops) pool.check_all_ran();
  pool.finish();
}

void doze_against_a_closing_pools_backlog() {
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

const scenario_group long_job_scenarios("Doze", resizing::left_out,
                                        {{"AgainstALongJob", doze_against_a_long_job},
                                         {"AgainstAClosingPoolsBacklog",
                                          doze_against_a_closing_pools_backlog}});

const scenario_group dozing_scenarios("Doze", resizing::also,
                                      {{"AgainstWaitingProducers", doze_against_waiting_producers},
                                       {"AgainstShutdown", doze_against_shutdown}});

}  // namespace
}  // namespace millrace::interleavings
