// Delayed and periodic tasks against the clock, cancellation and shutdown.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"

#include <cstdint>
#include <utility>

namespace millrace::interleavings {
namespace {

void schedule_against_the_clock() {
  rig pool(any_pool());
  pool.warm_up();
  bool time_has_come = false;
  errand& soon = pool.add();
  errand& later = pool.add([&] { check(time_has_come, "no task runs early"); });
  pool.race({[&] { pool.schedule(soon, coin() ? tick : 0 * tick); }, [&] { pool.schedule(later, 5 * tick); },
             [&] { pool.advance(tick); }});
  check(soon.accepted && later.accepted, "a running pool accepts delayed tasks");
  if (coin()) {
    pool.advance(tick);
    await_rest();
    check(soon.returned, "a task runs when it is due");
  }
  time_has_come = true;
  pool.advance(5 * tick);
  pool.check_all_ran();
  pool.finish();
}

void due_task_against_a_busy_worker() {
  gate hold;
  pool_options options = fixed_pool(between(1, 2), 2);
  options.max_threads = 2;
  rig pool(std::move(options));
  pool->prestart_core_threads();
  errand& due = pool.add();
  pool.race({[&] { pool.schedule(due, 0 * tick); }, [&] { pool.offer(pool.add(hold.passage())); }});
  await_rest();
  check(due.returned, "a due task gets an idle worker or a new one");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void cancel_against_falling_due() {
  rig pool(any_pool());
  errand& target = pool.add();
  pool.schedule(target, tick);
  bool cancelled = false;
  const bool closes = coin();
  const bool falls_due = coin();
  pool.race({[&] { cancelled = target.result.cancel(); },
             [&] {
               if (falls_due) pool.advance(tick);
             },
             [&] {
               if (closes) pool->shutdown();
             }});
  check(either_way(cancelled) == target.outcome().failed(), "cancel() is true exactly if it ended the task");
  await_rest();
  check(!closes || pool->is_terminated(), "a cancelled task does not hold off termination");
  pool.finish();
}

void schedule_against_shutdown() {
  const bool keeps_delayed = coin();
  const bool stops = coin();
  rig pool(any_pool(), {.run_delayed_after_shutdown = keeps_delayed});
  pool.warm_up();
  errand& work = pool.add();
  pool.race({[&] { pool.schedule(work, tick); }, [&] { stops ? pool->stop() : pool->shutdown(); },
             [&] { pool.advance(tick); }});
  pool.advance(tick);
  if (either_way(work.accepted) && work.outcome()) {
    check(work.outcome() == errc::shut_down && (stops || !keeps_delayed),
          "a delayed task outlives shutdown()");
  }
  pool.finish();
}

void series_against_its_end() {
  simulation::race_probe state;
  std::uint64_t runs = 0;
  rig pool(any_pool());
  const auto run = [&] {
    state.write();
    simulation::step();
    ++runs;
  };
  periodic series = coin() ? pool->schedule_at_fixed_rate(0 * tick, tick, run)
                           : pool->schedule_with_fixed_delay(0 * tick, tick, run);
  pool.race({[&] { pool.advance(2 * tick); },
             [&] {
               if (coin()) return static_cast<void>(series.cancel());
               coin() ? pool->shutdown() : pool->stop();
             }});
  series.finished().get();
  state.write();
  either_way(runs > 1);
  check(runs <= 3 && series.runs() == runs, "each run is due, and is counted");
  pool.advance(2 * tick);
  pool->join();
  const pool_stats stats = pool->stats();
  check(stats.completed == runs && series.runs() == runs, "no run follows finished()");
  check(stats.accepted == stats.completed + stats.cancelled + stats.abandoned, "each run ends once");
}

const scenario_group timer_scenarios("Schedule", resizing::also,
                                     {{"AgainstTheClock", schedule_against_the_clock},
                                      {"CancelAgainstFallingDue", cancel_against_falling_due},
                                      {"AgainstShutdown", schedule_against_shutdown},
                                      {"SeriesAgainstItsEnd", series_against_its_end}});

const scenario_group growth_scenarios("Schedule", resizing::left_out,
                                      {{"AgainstABusyWorker", due_task_against_a_busy_worker}});

}  // namespace
}  // namespace millrace::interleavings
