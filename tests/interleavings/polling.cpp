// Workers that wait in the reactor, and run what they find there.

#include "interleavings/io_rig.hpp"

#include <cstddef>

namespace millrace::interleavings {
namespace {

/// Idle workers, one of which polls or is about to.
struct polling_pool : io_rig {
  explicit polling_pool(std::size_t threads) : io_rig(fixed_pool(threads, 8)) {
    (*this)->prestart_core_threads();
    if (coin()) await_rest();
    start_io();
    if (coin()) await_rest();
  }
};

void event_against_parking_and_retiring() {
  io_rig pool(any_pool());
  pool.warm_up();
  pool.race({[&] { pool.complete(pool.start_operation()); },
             [&] { coin() ? pool.complete(pool.start_operation()) : pool.offer(pool.add()); }},
            [&] {
              if (coin()) pool.advance(tick);
            });
  pool.check_all_completed();
  pool.finish();
}

void event_against_shutdown() {
  io_rig pool(any_pool());
  pool.warm_up();
  io_operation& first = pool.start_operation([&] {
    if (coin()) pool.complete(pool.start_operation());
  });
  pool.race({[&] { pool.complete(first); }, [&] { pool->shutdown(); }});
  pool.check_all_completed();
  check(pool->is_terminated(), "the pool terminates after its last operation");
  pool.finish();
}

void event_against_stop() {
  io_rig pool(any_pool());
  pool.warm_up();
  io_operation& operation = pool.start_operation();
  pool.race({[&] { pool.complete(operation); }, [&] { pool->stop(); }});
  await_rest();
  check(pool->is_terminated(), "the poller leaves a stopped pool");
  either_way(operation.handler->runs == 1);
  pool.finish();
}

void event_against_the_destructor() {
  io_rig pool(any_pool());
  pool.warm_up();
  io_operation& operation = pool.start_inline_operation();
  pool.race({[&] { pool.make_ready(operation); }}, [&] { pool.destroy_pool(); });
  const int runs = operation.runs;
  either_way(runs == 1);
  await_rest();
  check(operation.runs == runs, "no operation runs after the destructor");
}

void blocked_handler_holds_up_no_event() {
  gate hold;
  const std::size_t threads = between(2, 3);
  polling_pool pool(threads);
  const auto block_a_worker = [&] {
    coin() ? pool.complete(pool.start_operation(hold.passage())) : pool.execute(pool.add(hold.passage()));
  };
  pool.race({[&] {
               for (std::size_t count = 1; count < threads; ++count) block_a_worker();
             },
             [&] { pool.complete(pool.start_operation()); }});
  if (coin()) await_rest();
  pool.make_ready(pool.start_operation());
  pool.check_all_completed();  // While those hold their workers.
  hold.open();
  pool.finish();
}

void batch_of_events_reaches_every_worker() {
  gate hold;
  const std::size_t threads = between(2, 3);
  polling_pool pool(threads);
  for (std::size_t count = 0; count < threads; ++count) pool.make_ready(pool.start_operation(hold.passage()));
  pool.check_all_completed();  // While they hold their workers.
  hold.open();
  pool.finish();
}

void blocked_handler_strands_no_operation() {
  gate hold;
  polling_pool pool(between(2, 3));
  pool.complete(pool.start_operation([&] {
    for (std::size_t left = between(1, 2); left != 0; --left) pool.post_operation(pool.start_operation());
    hold.pass();
  }));
  pool.check_all_completed();  // While it holds its worker.
  hold.open();
  pool.finish();
}

void job_wakes_the_poller() {
  polling_pool pool(between(1, 2));
  const auto queue_a_job = [&] { coin() ? pool.offer(pool.add()) : pool.post(pool.add()); };
  pool.race({queue_a_job, [&] { coin() ? queue_a_job() : pool.complete(pool.start_operation()); }});
  pool.check_all_completed();
  pool.finish();
}

void due_task_wakes_the_poller() {
  polling_pool pool(between(1, 2));
  pool.race({[&] {
               const bool delayed = coin();
               pool.schedule(pool.add(), delayed ? tick : 0 * tick);
               if (delayed) pool.advance(tick);
             },
             [&] {
               if (coin()) pool.complete(pool.start_operation());
             }});
  pool.check_all_completed();
  pool.finish();
}

void flood_of_jobs_starves_no_event() {
  const std::size_t threads = between(1, 2);
  simulation::without_fallback_poller = coin();  // Which would hide that the workers never poll.
  polling_pool pool(threads);
  simulation::without_fallback_poller = false;
  const bool tasks = coin();
  bool arrived = false;
  const action flood = [&] {
    if (!arrived) tasks ? pool.execute(pool.add(flood)) : pool.post(pool.add(flood));
  };
  for (std::size_t count = 0; count < threads; ++count) flood();
  pool.complete(pool.start_operation([&] { arrived = true; }));
  pool.check_all_completed();
  pool.finish();
}

void hand_off_to_a_slow_poller() {
  io_rig pool(fixed_pool(between(1, 2), handoff));
  pool->prestart_core_threads();
  pool.start_io();
  await_rest();
  pool.race({[&] { pool.offer(pool.add()); }, [&] { pool.complete(pool.start_operation()); }}, [&] {
    for (int look = 0; look < 3; ++look)
      check(pool->stats().queue_size == 0, "a task that is handed off does not wait");
  });
  pool.check_all_completed();
  pool.finish();
}

const scenario_group event_scenarios("Poller", resizing::also,
                                     {{"EventAgainstParkingAndRetiring", event_against_parking_and_retiring},
                                      {"EventAgainstShutdown", event_against_shutdown},
                                      {"EventAgainstStop", event_against_stop},
                                      {"WakesForAJob", job_wakes_the_poller},
                                      {"WakesForADueTask", due_task_wakes_the_poller}});

const scenario_group poller_scenarios("Poller", resizing::left_out,
                                      {{"EventAgainstTheDestructor", event_against_the_destructor},
                                       {"BlockedHandlerHoldsUpNoEvent", blocked_handler_holds_up_no_event},
                                       {"BlockedHandlerStrandsNoOperation",
                                        blocked_handler_strands_no_operation},
                                       {"BatchReachesEveryWorker", batch_of_events_reaches_every_worker},
                                       {"HandOffToASlowPoller", hand_off_to_a_slow_poller},
                                       {"FloodStarvesNoEvent", flood_of_jobs_starves_no_event}});

}  // namespace
}  // namespace millrace::interleavings
