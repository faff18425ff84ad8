// Tasks that a key, a group or a tenant holds back, against what releases or ends them.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"
#include "support/test_group.hpp"

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

namespace millrace::interleavings {
namespace {

pool_options sometimes_fair(pool_options options) {
  if (simulation::choose(4) == 0) options.queue = queues::fair({.max_queued = unbounded});
  return options;
}

/// The tasks of one key, which check that they never overlap.
class one_key {
 public:
  explicit one_key(rig& pool) noexcept : pool_(pool) {}

  errand& add(action inside = {}) {
    return pool_.add([this, inside = std::move(inside)] {
      check(!std::exchange(taken_, true), "tasks of a key never overlap");
      memory_.write();
      simulation::step();
      if (inside) inside();
      memory_.write();
      taken_ = false;
    });
  }

  void submit(errand& work) {
    pool_.attempt(work, [&] { work.result = pool_->submit({.key = "k"}, pool_.body_of(work)); });
  }

  void offer(errand& work) {
    if (coin()) return submit(work);
    pool_.attempt(work, [&] { work.refusal = pool_->try_execute({.key = "k"}, pool_.body_of(work)); });
  }

 private:
  rig& pool_;
  simulation::race_probe memory_;
  bool taken_ = false;
};

void key_against_its_last_task() {
  pool_options options = sometimes_fair(any_pool());
  if (coin()) options.on_full = rejection::wait();
  if (coin()) options.max_per_key = between(0, 1);
  rig pool(std::move(options));
  one_key key(pool);
  pool.warm_up();
  errand& first = key.add();
  errand& second = key.add([&] { check(first.returned == first.accepted, "a key keeps its order"); });
  errand& other = key.add();
  pool.race({[&] {
               key.offer(first);
               key.offer(second);
             },
             [&] { key.offer(other); }});
  pool.check_all_ran();
  pool.finish();
}

void cancel_against_release() {
  gate first_turn;
  gate worker;
  rig pool(sometimes_fair(fixed_pool(1, 4)));
  one_key key(pool);
  key.submit(key.add(first_turn.passage()));
  pool.execute(pool.add(worker.passage()));
  errand& target = key.add();
  errand& next = key.add();
  key.submit(target);
  key.submit(next);
  pool.race({[&] { first_turn.open(); },
             [&] { check(target.result.cancel(), "a waiting task can be cancelled"); }});
  await_rest();
  const pool_stats stats = pool->stats();
  check(stats.queue_size == 1 && stats.held_back == 0, "a cancelled task frees its place and its turn");
  worker.open();
  check(!next.outcome(), "the next task of the key runs");
  pool.finish();
}

void capacity_against_plain_tasks() {
  gate hold;
  rig pool(sometimes_fair(fixed_pool(1, 2)));
  one_key key(pool);
  key.submit(key.add(hold.passage()));
  await_rest();
  const std::vector<errand*> offered{&key.add(), &key.add(), &pool.add(), &pool.add()};
  pool.race({[&] { key.offer(*offered[0]); }, [&] { key.offer(*offered[1]); },
             [&] {
               pool.offer(*offered[2]);
               pool.offer(*offered[3]);
             }});
  int accepted = 0;
  for (const errand* work : offered) accepted += work->accepted ? 1 : 0;
  check(accepted == 2, "held and queued tasks together fill the capacity exactly");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void bound_on_waiting_against_submitters() {
  gate worker;
  pool_options options = fixed_pool(1, 8);
  const std::size_t bound = between(1, 2);
  const bool by_key = coin();
  if (by_key) options.max_per_key = bound;
  if (!by_key) options.queue = queues::fair({.max_queued = bound});
  rig pool(std::move(options));
  pool.occupy_worker(worker);
  std::size_t accepted = 0;
  const auto offer = [&] {
    errand& work = pool.add();
    pool.attempt(work,
                 [&] { work.refusal = pool->try_execute({.key = by_key ? "k" : ""}, pool.body_of(work)); });
    accepted += work.accepted ? 1 : 0;
  };
  pool.race({offer, offer, offer});
  check(accepted == bound, "exactly as many tasks wait as the limit allows");
  worker.open();
  pool.check_all_ran();
  pool.finish();
}

void start_makes_room_under_a_key() {
  gate worker;
  gate hold;
  pool_options options = sometimes_fair(fixed_pool(1, 4));
  options.on_full = rejection::wait();
  options.max_per_key = 1;
  rig pool(std::move(options));
  one_key key(pool);
  pool.occupy_worker(worker);
  key.submit(key.add(hold.passage()));
  errand& second = key.add();
  pool.race({[&] { worker.open(); }, [&] { key.submit(second); }});
  check(second.accepted, "a producer gets in when the task ahead of it starts");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

/// The pool's only worker joins a member whose key a submitter has, under `caller_runs`.
void join_against_a_turn_elsewhere() {
  gate turn;
  gate started;
  pool_options options = fixed_pool(1, 2);
  options.on_full = rejection::caller_runs();
  options.max_per_key = 1;
  rig pool(std::move(options));
  one_key key(pool);
  errand& member = key.add();
  errand& joiner = pool.add([&] {
    started.pass();
    test::test_group group(*pool, {.max_running = coin() ? 1 : unbounded});
    pool.attempt(member, [&] { group.execute({.key = "k"}, pool.body_of(member)); });
    turn.open();
    group.join();
    check(member.returned && member.bodies == 0, "a join waits until its members have ended");
    member.memory.write();
  });
  pool.execute(joiner);
  await_rest();
  pool.reconfigure({.queue_capacity = handoff});
  key.submit(key.add([&] {
    pool.reconfigure({.queue_capacity = 2});
    started.open();
    turn.pass();
  }));
  pool.check_all_ran();
  pool.finish();
}

void group_against_shutdown() {
  rig pool(sometimes_fair(any_pool()));
  pool.warm_up();
  const bool stops = coin();
  const auto request = [&] {
    test::test_group group(*pool, {.max_running = 1});
    for (int step = 0; step < 2; ++step) {
      errand& member = pool.add();
      pool.attempt(member, [&] { member.result = group.submit(pool.body_of(member)); });
      check(stops || member.refusal != errc::shut_down, "an open group goes on after shutdown()");
      if (coin()) group.join();
    }
    group.join();
    check(stops || !pool->is_terminated(), "termination waits for an open group");
  };
  pool.race({[&] { either_way(test::error_thrown_by(request) == errc::shut_down); },
             [&] { stops ? pool->stop() : pool->shutdown(); }});
  pool.finish();
}

void drain_against_a_submitter() {
  struct drained final : detail::completion_callback {
    void deliver(error_code outcome) override {
      check(!outcome && !is_told.exchange(true), "a drain completes once");
    }
    detail::atomic<bool> is_told{false};
  };
  rig pool(any_pool());
  pool.warm_up();
  {
    test::test_group group(*pool);
    const auto drain = std::make_shared<drained>();
    errand& member = pool.add([&] { check(!drain->is_told.load(), "no member runs after a drain"); });
    race({[&] { either_way(group.try_execute(pool.body_of(member)) == errc::shut_down); },
          [&] { detail::drain_and_notify(group.core(), std::chrono::nanoseconds::max(), drain); }});
    await_rest();
    check(drain->is_told.load(), "a drain completes when the group is empty");
  }
  pool->join();
}

void eviction_against_a_hand_off() {
  gate hold;
  pool_options options = sometimes_fair(fixed_pool(1, handoff));
  options.on_full = rejection::discard_oldest();
  rig pool(std::move(options));
  one_key key(pool);
  pool->prestart_core_threads();
  await_rest();
  pool.execute(pool.add(hold.passage()));
  key.submit(key.add());
  check(pool->stats().evicted == 0, "a task that has been handed off is not evicted for one with a key");
  hold.open();
  pool.finish();
}

const scenario_group held_back("HeldBack", resizing::left_out,
                               {{"KeyAgainstItsLastTask", key_against_its_last_task},
                                {"CancelAgainstRelease", cancel_against_release},
                                {"StartMakesRoomUnderAKey", start_makes_room_under_a_key},
                                {"BoundOnWaitingAgainstSubmitters", bound_on_waiting_against_submitters},
                                {"CapacityAgainstPlainTasks", capacity_against_plain_tasks},
                                {"JoinAgainstATurnElsewhere", join_against_a_turn_elsewhere},
                                {"EvictionAgainstAHandOff", eviction_against_a_hand_off},
                                {"DrainAgainstASubmitter", drain_against_a_submitter},
                                {"GroupAgainstShutdown", group_against_shutdown}});

}  // namespace
}  // namespace millrace::interleavings
