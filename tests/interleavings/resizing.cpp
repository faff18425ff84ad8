// What a particular change of size promises. The other files race any change against their own scenarios.

#include "interleavings/rig.hpp"

#include <utility>

namespace millrace::interleavings {
namespace {

void raising_core_serves_the_backlog() {
  gate hold;
  rig pool(fixed_pool(1, 4));
  pool.occupy_worker(hold);
  errand& work = pool.add();
  pool.race({[&] { pool.offer(work); }, [&] { pool.reconfigure({.core_threads = 2, .max_threads = 2}); }});
  pool.check_all_ran();
  hold.open();
  pool.finish();
}

void raising_capacity_admits_a_producer() {
  gate hold;
  pool_options options = fixed_pool(1, handoff);
  options.on_full = rejection::wait();
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  errand& work = pool.add();
  pool.race({[&] { pool.execute(work); }, [&] { pool.reconfigure({.queue_capacity = 1}); }});
  check(work.accepted, "the new place goes to the producer");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void shrinking_against_hand_off() {
  gate hold;
  rig pool(fixed_pool(2, handoff));
  pool->prestart_core_threads();
  if (coin()) await_rest();
  errand& first = pool.add(hold.passage());
  errand& second = pool.add(hold.passage());
  pool.race({[&] { pool.offer(first); }, [&] { pool.offer(second); },
             [&] { pool.reconfigure({.core_threads = 1, .max_threads = 1}); }});
  either_way(first.accepted && second.accepted);
  pool.check_all_ran();  // While they hold their workers: a task that is handed off does not wait.
  hold.open();
  pool.finish();
}

void shrinking_keeps_a_worker_for_the_backlog() {
  gate hold;
  rig pool(fixed_pool(3, 4));
  for (int count = 0; count < 3; ++count) pool.occupy_worker(hold);
  pool.execute(pool.add());
  pool.race(
      {[&] { pool.reconfigure({.core_threads = between(0, 1), .max_threads = 1, .keep_alive = 0 * tick}); },
       [&] { hold.open(); }, [&] { pool.offer(pool.add()); }});
  pool.check_all_ran();
  check(pool->stats().pool_size == pool->config().core_threads, "the pool shrinks to its new core size");
  pool.finish();
}

void shrinking_against_parking() {
  rig pool(fixed_pool(3, 4));
  pool->prestart_core_threads();
  if (coin()) pool.reconfigure({.core_threads = 1, .keep_alive = forever});
  if (coin()) await_rest();
  pool.race({[&] { pool.reconfigure({.core_threads = 1, .max_threads = 1}); },
             [&] {
               if (coin()) pool.offer(pool.add());
             }});
  pool.check_all_ran();
  check(pool->stats().pool_size == 1, "idle workers above max_threads leave at once");
  pool.finish();
}

const scenario_group resizing_scenarios(
    "Resize", resizing::left_out,
    {{"RaisingCoreServesTheBacklog", raising_core_serves_the_backlog},
     {"RaisingCapacityAdmitsAProducer", raising_capacity_admits_a_producer},
     {"ShrinkingAgainstParking", shrinking_against_parking},
     {"ShrinkingAgainstHandOff", shrinking_against_hand_off},
     {"ShrinkingKeepsAWorkerForTheBacklog", shrinking_keeps_a_worker_for_the_backlog}});

}  // namespace
}  // namespace millrace::interleavings
