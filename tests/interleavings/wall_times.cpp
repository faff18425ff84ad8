// Tasks that wait for a wall time against jumps of the clock, the wall thread, cancellation and shutdown.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"

#include <chrono>

namespace millrace::interleavings {
namespace {

constexpr std::chrono::hours hour{1};

timed_by any_clock() { return coin() ? timed_by::manual_clock : timed_by::machine; }

void wall_time_against_a_jump() {
  rig pool(any_pool(), {}, any_clock());
  pool.warm_up();
  const wall_time start = pool.wall_now();
  bool time_has_come = false;
  errand& soon = pool.add();
  errand& later = pool.add([&] { check(time_has_come, "no task runs early"); });
  pool.race({[&] { pool.schedule(soon, start + hour); }, [&] { pool.schedule(later, start + 2 * hour); },
             [&] {
               if (coin()) pool.set_wall(start - hour);
               pool.set_wall(start + hour);
             }});
  await_rest();
  check(soon.returned, "a task runs once the clock has jumped to its time");
  time_has_come = true;
  pool.set_wall(start + 3 * hour);
  pool.check_all_ran();
  pool.finish();
}

// The wall thread has just started, or has just handed a task over, and is about to sleep until `last` is
// due.
void earlier_time_against_the_wall_thread_going_to_sleep() {
  rig pool(any_pool(), {}, timed_by::machine);
  const wall_time start = pool.wall_now();
  errand& last = pool.add();
  pool.schedule(last, start + 3 * hour);
  if (coin()) pool.schedule(pool.add(), start + hour);
  errand& earlier = pool.add();
  pool.race({[&] { pool.set_wall(start + hour); }, [&] { pool.schedule(earlier, start + 2 * hour); }});
  if (coin()) await_rest();
  check(earlier.runs == 0, "no task runs early");
  pool.set_wall(start + 2 * hour);
  await_rest();
  check(earlier.returned && last.runs == 0, "the wall thread wakes for the earliest task");
  pool.set_wall(start + 3 * hour);
  pool.check_all_ran();
  pool.finish();
}

void cancel_against_the_wall_time() {
  rig pool(any_pool(), {}, any_clock());
  const wall_time due = pool.wall_now() + hour;
  errand& target = pool.add();
  errand& neighbour = pool.add();
  pool.schedule(target, due);
  const bool falls_due = coin();
  if (falls_due) pool.schedule(neighbour, due);
  const bool closes = coin();
  bool cancelled = false;
  pool.race({[&] { cancelled = target.result.cancel(); },
             [&] {
               if (falls_due) pool.set_wall(due);
             },
             [&] {
               if (closes) pool->shutdown();
             }});
  check(either_way(cancelled) == target.outcome().failed(), "cancel() is true exactly if it ended the task");
  await_rest();
  check(neighbour.returned == falls_due, "its neighbour runs");
  check(pool->stats().scheduled == 0, "a task that has ended holds no place");
  check(!closes || pool->is_terminated(), "a cancelled task does not hold off termination");
  pool.finish();
}

void shutdown_against_the_wall_time() {
  const bool keeps_delayed = coin();
  const bool stops = coin();
  rig pool(any_pool(), {.run_delayed_after_shutdown = keeps_delayed}, any_clock());
  const wall_time due = pool.wall_now() + hour;
  errand& work = pool.add();
  const bool scheduled_first = coin();
  if (scheduled_first) pool.schedule(work, due);
  bool was_due = false;
  pool.race({[&] {
               if (!scheduled_first) pool.schedule(work, due);
             },
             [&] { pool.set_wall(due); },
             [&] {
               was_due = pool.wall_now() >= due;
               stops ? pool->stop() : pool->shutdown();
             }});
  await_rest();
  check(pool->is_terminated(), "the pool terminates once its last task has ended");
  if (either_way(work.accepted) && either_way(work.outcome().failed())) {
    check(work.outcome() == errc::shut_down, "a task that is dropped is told why");
    check(stops || !(keeps_delayed || was_due), "shutdown() drops no task that is due or may wait");
  }
  pool.finish();
}

// The timeout is set only as the task falls due, and by then a worker may be about to start it.
void wall_timeout_against_start() {
  gate hold;
  gate slow;
  rig pool(fixed_pool(1, 2), {}, any_clock());
  pool.occupy_worker(hold);
  const wall_time due = pool.wall_now() + hour;
  errand& target = pool.add(slow.passage());
  pool.schedule(target, due, {.timeout = tick});
  pool.advance(2 * tick);
  const time_point before_due = pool.now();
  pool.race({[&] {
               pool.set_wall(due + hour);
               if (coin()) pool.advance(tick);
             },
             [&] { hold.open(); }});
  if (coin()) await_rest();
  check(!target.result.ready() || pool.now() >= before_due + tick, "a jump does not use up a timeout");
  pool.advance(tick);
  // The task cannot return, so this wait ends only if it times out.
  check(target.outcome() == test::timed_out(), "a task times out whether or not it has started");
  either_way(target.runs == 0);
  slow.open();
  pool.finish();
}

const scenario_group wall_time_scenarios("WallTime", resizing::also,
                                         {{"AgainstAJump", wall_time_against_a_jump},
                                          {"CancelAgainstFallingDue", cancel_against_the_wall_time},
                                          {"ShutdownAgainstFallingDue", shutdown_against_the_wall_time}});

const scenario_group wall_thread_scenarios("WallTime", resizing::left_out,
                                           {{"EarlierTimeAgainstTheWallThreadGoingToSleep",
                                             earlier_time_against_the_wall_thread_going_to_sleep},
                                            {"TimeoutAgainstStart", wall_timeout_against_start}});

}  // namespace
}  // namespace millrace::interleavings
