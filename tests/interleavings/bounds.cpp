// The bounds are exact, and producers that wait for room get it.

#include "interleavings/rig.hpp"

#include <algorithm>
#include <utility>

namespace millrace::interleavings {
namespace {

void exactly_the_room_is_given_out() {
  constexpr std::size_t offers = 4;
  gate hold;
  pool_options options = any_pool();
  options.keep_alive = tick;
  options.queue_capacity = between(0, 2);
  const std::size_t capacity = options.queue_capacity;
  const std::size_t room = *options.max_threads + capacity;
  rig pool(std::move(options));
  pool.warm_up();
  await_rest();
  std::size_t accepted = 0;
  const auto offer_two = [&] {
    for (int count = 0; count < 2; ++count) {
      errand& work = pool.add(hold.passage());
      pool.offer(work);
      if (work.accepted) ++accepted;
    }
  };
  pool.race({offer_two, offer_two});
  await_rest();
  check(accepted <= room, "no more tasks are accepted than there is room for");
  check(accepted == std::min(room, offers), "no task is refused while there is room");
  check(pool->stats().queue_size <= capacity, "no more than queue_capacity tasks wait");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void hand_off_against_retiring() {
  gate hold;
  pool_options options = fixed_pool(between(1, 2), handoff);
  options.keep_alive = tick;
  options.allow_core_timeout = true;
  const std::size_t threads = *options.core_threads;
  rig pool(std::move(options));
  pool->prestart_core_threads();
  errand& first = pool.add(hold.passage());
  errand& second = pool.add(hold.passage());
  pool.race({[&] { pool.advance(tick); }, [&] { pool.offer(first); }, [&] { pool.offer(second); }});
  pool.check_all_ran();  // While they hold their workers: a task that is handed off does not wait.
  check(std::cmp_equal(first.runs + second.runs, threads), "each worker takes one task");
  hold.open();
  pool.finish();
}

// Above the core size nothing replaces a worker that retires while a task counts on it.
void hand_off_against_keep_alive() {
  gate hold;
  gate first_tasks;
  const std::size_t threads = between(2, 3);
  pool_options options = fixed_pool(0, handoff);
  options.max_threads = threads;
  options.keep_alive = tick;
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  for (std::size_t count = 1; count < threads; ++count) pool.occupy_worker(first_tasks);
  first_tasks.open();
  if (coin()) await_rest();
  const auto offer = [&] { pool.offer(pool.add(hold.passage())); };
  pool.race({[&] { pool.advance(tick); }, offer, offer});
  pool.check_all_ran();  // While they hold their workers: a task that is handed off does not wait.
  hold.open();
  pool.finish();
}

void hand_off_against_a_handler() {
  gate hold;
  rig pool(fixed_pool(1, handoff));
  pool->prestart_core_threads();
  if (coin()) await_rest();
  errand& work = pool.add();
  pool.race({[&] { pool.offer(work); }, [&] { pool.post(pool.add(hold.passage())); }});
  await_rest();
  check(work.returned == either_way(work.accepted), "a task that is handed off does not wait");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void caller_runs_what_finds_no_room() {
  pool_options options = any_pool();
  options.on_full = rejection::caller_runs();
  rig pool(std::move(options));
  const auto submit_two = [&] {
    for (int count = 0; count < 2; ++count) {
      errand& work = pool.add();
      pool.submit(work);
      check(work.accepted, "caller_runs refuses nothing");
    }
  };
  pool.race({submit_two, submit_two});
  pool.check_all_ran();
  either_way(pool->stats().ran_in_caller == 0);
  pool.finish();
}

pool_options waiting_pool(rejection_policy policy = rejection::wait()) {
  pool_options options = any_pool();
  options.queue_capacity = between(0, 1);
  options.on_full = std::move(policy);
  return options;
}

void producers_against_workers() {
  rig pool(waiting_pool());
  const auto execute_two = [&] {
    for (int count = 0; count < 2; ++count) {
      errand& work = pool.add();
      pool.execute(work);
      check(work.accepted, "a producer that waits gets in");
    }
  };
  pool.race({execute_two, execute_two});
  pool.check_all_ran();
  pool.finish();
}

// A thread that has let in its share of the waiters leaves the rest to an idle worker.
void producers_against_a_hand_over() {
  gate hold;
  pool_options options = fixed_pool(2, handoff);
  options.on_full = rejection::wait();
  rig pool(std::move(options));
  pool->prestart_core_threads();
  const auto execute_two = [&] {
    for (int count = 0; count < 2; ++count) pool.execute(pool.add());
  };
  pool.race({execute_two, execute_two, execute_two}, [&] {
    if (!resized() && coin()) pool.post(pool.add(hold.passage()));
  });
  pool.check_all_ran();
  hold.open();
  pool.finish();
}

/// One worker that waits at `hold`, and a full queue behind it.
struct full_pool : rig {
  explicit full_pool(gate& hold, std::size_t capacity, rejection_policy policy = rejection::wait())
      : rig([&] {
          pool_options options = fixed_pool(1, capacity);
          options.on_full = std::move(policy);
          return options;
        }()) {
    occupy_worker(hold);
    if (capacity != 0) submit(queued);
  }

  errand& queued = add();
};

void producers_against_shutdown() {
  gate hold;
  full_pool pool(hold, between(0, 1));
  errand& first = pool.add();
  errand& second = pool.add();
  const bool held_throughout = coin();
  pool.race({[&] { pool.execute(first); }, [&] { pool.submit(second); }, [&] { pool->shutdown(); },
             [&] {
               if (!held_throughout) hold.open();
             }});
  if (!either_way(first.accepted)) check(first.refusal == errc::shut_down, "a waiting producer is told why");
  hold.open();
  pool.check_all_ran();
  pool.finish();
}

void producer_against_its_timeout() {
  gate hold;
  full_pool pool(hold, between(0, 1), rejection::wait(tick));
  errand& work = pool.add();
  pool.race({[&] { pool.execute(work); }, [&] { hold.open(); }});
  if (!either_way(work.accepted))
    check(work.refusal == errc::saturated, "a producer that gives up is told why");
  pool.check_all_ran();
  pool.finish();
}

void producer_against_its_deadline() {
  gate hold;
  full_pool pool(hold, between(0, 1));
  errand& work = pool.add();
  pool.race(
      {[&] { pool.submit(work, {.max_wait = tick}); }, [&] { pool.advance(tick); }, [&] { hold.open(); }});
  if (either_way(work.outcome().failed())) check(work.outcome() == errc::expired, "it ran or it expired");
  pool.finish();
}

void producer_against_room_from_a_cancellation() {
  gate hold;
  full_pool pool(hold, 1);
  errand& work = pool.add();
  // The worker is stuck throughout, so only the cancellation can let the producer in.
  pool.race({[&] { pool.execute(work); }, [&] { check(pool.queued.result.cancel(), "it had not started"); }});
  check(work.accepted, "a cancelled task's place goes to the producer");
  hold.open();
  pool.finish();
}

void producers_enter_in_arrival_order() {
  gate hold;
  gate first_waits;
  pool_options options = fixed_pool(1, between(0, 1));
  options.on_full = rejection::wait();
  options.queue = queues::fifo();
  const std::size_t capacity = options.queue_capacity;
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  if (capacity != 0) pool.execute(pool.add());
  errand& first = pool.add();
  errand& second = pool.add([&] { check(first.returned, "a newcomer does not pass a waiting producer"); });
  pool.race({[&] { pool.execute(first); },
             [&] {
               first_waits.pass();
               pool.execute(second);
             }},
            [&] {
              await_rest();
              check(pool->stats().waiting_producers == 1, "a producer without room waits");
              first_waits.open();
              hold.open();
            });
  pool.check_all_ran();
  pool.finish();
}

const scenario_group bound_scenarios("Bounds", resizing::left_out,
                                     {{"ExactlyTheRoomIsGivenOut", exactly_the_room_is_given_out},
                                      {"HandOffAgainstRetiring", hand_off_against_retiring},
                                      {"HandOffAgainstKeepAlive", hand_off_against_keep_alive},
                                      {"HandOffAgainstAHandler", hand_off_against_a_handler},
                                      {"CancellationMakesRoom", producer_against_room_from_a_cancellation},
                                      {"ProducersEnterInArrivalOrder", producers_enter_in_arrival_order}});

const scenario_group producer_scenarios("Producers", resizing::also,
                                        {{"RunWhatFindsNoRoom", caller_runs_what_finds_no_room},
                                         {"WaitAgainstWorkers", producers_against_workers},
                                         {"WaitAgainstAHandOver", producers_against_a_hand_over},
                                         {"WaitAgainstShutdown", producers_against_shutdown},
                                         {"WaitAgainstTimeout", producer_against_its_timeout},
                                         {"WaitAgainstDeadline", producer_against_its_deadline}});

}  // namespace
}  // namespace millrace::interleavings
