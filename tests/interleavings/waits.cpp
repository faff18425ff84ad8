// Workers that block on tasks, against each other and against what changes their needs.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"
#include "support/test_group.hpp"

#include <millrace/this_task.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <utility>

namespace millrace::interleavings {
namespace {

void do_nothing() {}

error_code error_of_get(future<void> result) {
  return test::error_thrown_by([&result] { result.get(); });
}

/// Calls `wait(0)` and `wait(1)` inside tasks that both have their workers and their turns by then.
std::array<error_code, 2> wait_in_two_tasks(const std::function<void(std::size_t, action)>& submit,
                                            const std::function<error_code(std::size_t)>& wait) {
  gate both_started;
  std::array<error_code, 2> errors;
  int ended = 0;
  for (std::size_t own = 0; own < 2; ++own) {
    submit(own, [&, own] {
      both_started.pass();
      errors[own] = wait(own);
      ++ended;
    });
    await_rest();
  }
  both_started.open();
  await_rest();
  check(ended == 2, "both waits end with no further call into a pool");
  return errors;
}

void two_keys() {
  rig pool(fixed_pool(2, 4));
  const std::array keys{"a", "b"};
  const auto errors = wait_in_two_tasks(
      [&](std::size_t own, action body) { pool->execute({.key = keys[own]}, std::move(body)); },
      [&](std::size_t own) { return error_of_get(pool->submit({.key = keys[1 - own]}, do_nothing)); });
  const std::size_t victim = either_way(errors[0].failed()) ? 0 : 1;
  check(errors[victim] == errc::would_deadlock && !errors[1 - victim], "a deadlock ends exactly one wait");
}

void two_pools() {
  rig first(fixed_pool(1, 2)), second(fixed_pool(1, 2));
  const std::array pools{&first, &second};
  const auto errors =
      wait_in_two_tasks([&](std::size_t own, action body) { (*pools[own])->execute(std::move(body)); },
                        [&](std::size_t own) { return error_of_get((*pools[1 - own])->submit(do_nothing)); });
  check(!errors[0] && !errors[1], "two pools that wait for each other both go on");
}

void two_tenants() {
  pool_options options = fixed_pool(2, 8);
  options.queue = queues::fair({.max_queued = unbounded, .max_running = 1});
  rig pool(std::move(options));
  const std::array names{"x", "y"};
  const auto errors = wait_in_two_tasks(
      [&](std::size_t own, action body) { pool->execute({.tenant = names[own]}, std::move(body)); },
      [&](std::size_t own) {
        pool->execute({.key = names[own], .tenant = names[own]}, do_nothing);
        return error_of_get(pool->submit({.key = names[1 - own], .tenant = names[own]}, do_nothing));
      });
  check(!errors[0] && !errors[1], "a task that waits lends its tenant's turn to those that it needs");
}

void deadlock_against_a_turn_passing_on() {
  gate first;
  rig pool(fixed_pool(2, 4));
  test::test_group limited(*pool, {.max_running = 1});
  pool->execute({.key = "k"}, first.passage());
  await_rest();
  error_code error;
  limited.execute([&] {
    limited.execute({.key = "k"}, do_nothing);
    error = error_of_get(pool->submit({.key = "k"}, do_nothing));
  });
  if (coin()) await_rest();
  first.open();
  await_rest();
  check(error == errc::would_deadlock, "a deadlock is found although no wait began it");
}

/// The only worker waits behind another task, which a spare runs. Its wait is cancelled at some point, and it
/// goes on to other jobs while the spare may be running, or waiting for another pool.
void spare_in_a_pool_of_two() {
  rig pool(fixed_pool(2, 8));
  gate submitted;
  std::array<future<void>, 2> behind;
  for (future<void>& awaited : behind) {
    pool->execute([&] {
      submitted.pass();
      awaited.wait();
    });
  }
  await_rest();
  pool->execute({.key = "k"}, do_nothing);
  for (future<void>& awaited : behind) awaited = pool->submit({.key = "k"}, do_nothing);
  submitted.open();
  await_rest();
  check(behind.back().ready(), "a spare runs the task that holds the key");
  check(pool->wait_idle(forever), "the spare leaves");
}

void spare_in_a_pool_of_one() {
  rig pool(fixed_pool(1, 8)), other(fixed_pool(1, 2));
  simulation::race_probe shared_by_all;
  int ran = 0;
  const auto touch = [&] {
    shared_by_all.write();
    simulation::step();
    ++ran;
  };
  gate submitted;
  future<void> behind;
  pool->execute([&] {
    submitted.pass();
    behind.wait();
    touch();
  });
  await_rest();
  pool->execute({.key = "k"}, [&] {
    touch();
    if (coin()) other->submit(do_nothing).get();
    touch();
  });
  behind = pool->submit({.key = "k"}, do_nothing);
  pool->execute(touch);
  pool->post(touch);
  submitted.open();
  for (std::size_t steps = between(0, 400); steps != 0; --steps) simulation::yield();
  either_way(behind.cancel());
  await_rest();
  check(ran == 5, "every job runs");
  check(pool->wait_idle(forever), "the spare leaves");
}

void quiescence_against_blocking() {
  rig pool(fixed_pool(1, 4));
  bool ahead_ran = false;
  const future<void> parent = pool->submit([&] {
    pool->execute({.key = "k"}, [&] {
      ahead_ran = true;
      this_task::sleep_for(tick);
    });
    pool->submit({.key = "k"}, do_nothing).get();
  });
  check(pool->wait_quiescent(forever) && ahead_ran, "a pool is not at rest while a spare is due");
  pool.advance(tick);
  check(pool->wait_quiescent(forever) && parent.ready(), "nor while a wait can go on");
}

const scenario_group waits("Waits", resizing::left_out,
                           {{"TwoKeys", two_keys},
                            {"TwoPools", two_pools},
                            {"TwoTenants", two_tenants},
                            {"DeadlockAgainstATurnPassingOn", deadlock_against_a_turn_passing_on},
                            {"SpareInAPoolOfTwo", spare_in_a_pool_of_two},
                            {"SpareInAPoolOfOne", spare_in_a_pool_of_one},
                            {"QuiescenceAgainstBlocking", quiescence_against_blocking}});

}  // namespace
}  // namespace millrace::interleavings
