// Cancelling against every other way in which a waiting task can end.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"
#include "wait/waiting.hpp"

#include <array>
#include <utility>
#include <vector>

namespace millrace::interleavings {
namespace {

void check_cancel(errand& work, bool cancelled,
                  simulation::location where = simulation::location::current()) {
  check(cancelled == (work.outcome() == test::operation_aborted()),
        "cancel() is true exactly if it ended the task", where);
}

void cancel_against_start() {
  gate hold;
  rig pool(fixed_pool(between(1, 2), 4));
  pool.execute(pool.add(hold.passage()));
  errand& before = pool.add();
  errand& target = pool.add();
  errand& after = pool.add();
  if (coin()) pool.submit(before);
  pool.submit(target);
  int cancels = 0;
  const auto cancel = [&] {
    if (target.result.cancel()) ++cancels;
  };
  pool.race({cancel, cancel, [&] { hold.open(); }, [&] { pool.offer(after); }}, [&] { target.collect(); });
  check(cancels <= 1, "only one call cancels a task");
  check_cancel(target, either_way(cancels == 1));
  await_rest();
  check(before.returned == before.accepted && after.returned == after.accepted, "its neighbours run");
  pool.finish();
}

void cancel_against_compaction() {
  gate hold;
  rig pool(fixed_pool(1, 6));
  pool.occupy_worker(hold);
  std::vector<errand*> queued;
  for (int count = 0; count < 4; ++count) pool.submit(*queued.emplace_back(&pool.add()));
  errand& survivor = *queued[between(0, 3)];
  std::erase(queued, &survivor);
  const auto cancel = [](errand* work) { check_cancel(*work, work->result.cancel()); };
  errand& newcomer = pool.add();
  pool.race({[&] {
               cancel(queued[0]);
               cancel(queued[2]);
             },
             [&] {
               cancel(queued[1]);
               if (coin()) pool->purge();
             },
             [&] { pool.offer(newcomer); }, [&] { hold.open(); }});
  await_rest();
  check(survivor.returned && newcomer.returned == newcomer.accepted, "closing the gaps loses no task");
  pool.finish();
}

void cancel_against_max_wait() {
  gate hold;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add();
  pool.submit(target, {.max_wait = tick});
  bool cancelled = false;
  const bool stuck = coin();
  pool.race({[&] { cancelled = coin() && target.result.cancel(); }, [&] { pool.advance(tick); },
             [&] {
               if (!stuck) hold.open();
             }});
  check_cancel(target, either_way(cancelled));
  if (!cancelled && either_way(target.runs == 0)) check(target.outcome() == errc::expired, "it expired");
  await_rest();
  check(pool->stats().queue_size == 0, "a task that has ended holds no place");
  hold.open();
  pool.finish();
}

void cancel_against_timeout() {
  gate hold;
  gate slow;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add(coin() ? slow.passage() : action());
  pool.submit(target, {.timeout = tick});
  bool cancelled = false;
  pool.race({[&] { cancelled = target.result.cancel(); }, [&] { pool.advance(tick); }, [&] { hold.open(); }});
  check_cancel(target, either_way(cancelled));
  if (either_way(target.outcome() == test::timed_out())) either_way(target.runs == 0);
  slow.open();
  pool.finish();
}

void deadline_against_submission() {
  gate hold;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add();
  pool.race(
      {[&] { pool.submit(target, {.max_wait = coin() ? tick : 0 * tick}); }, [&] { pool.advance(tick); }});
  pool.advance(tick);
  // With every worker stuck, this wait ends only if the task expires.
  if (target.accepted) target.result.wait();
  await_rest();
  check(pool->stats().queue_size == 0, "a task that has ended holds no place");
  hold.open();
  pool.finish();
}

void cancel_against_eviction() {
  gate hold;
  pool_options options = fixed_pool(1, 1);
  options.on_full = rejection::discard_oldest();
  // A `task_queue` loses a cancelled task a moment before its place is free. A newcomer in between finds
  // neither room nor a victim, and is discarded.
  const bool frees_places_late = coin();
  options.queue = frees_places_late ? queues::priority() : coin() ? queues::fifo() : queues::work_stealing();
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  errand& target = pool.add();
  errand& first = pool.add();
  errand& second = pool.add();
  pool.submit(target);
  bool cancelled = false;
  const bool stuck = coin();
  pool.race({[&] { cancelled = target.result.cancel(); }, [&] { pool.submit(first); },
             [&] {
               if (coin()) pool.submit(second);
             },
             [&] {
               if (!stuck) hold.open();
             }});
  check_cancel(target, either_way(cancelled));
  if (!cancelled && either_way(target.runs == 0)) check(target.outcome() == errc::evicted, "it was evicted");
  await_rest();
  if (stuck && !resized()) {
    const std::size_t queued = pool->stats().queue_size;
    check(queued == 1 || (queued == 0 && cancelled && frees_places_late), "one newcomer has the only place");
  }
  hold.open();
  pool.finish();
}

void eviction_against_shutdown() {
  gate hold;
  pool_options options = fixed_pool(1, 1);
  options.on_full = rejection::discard_oldest();
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  errand& oldest = pool.add();
  errand& newcomer = pool.add();
  pool.submit(oldest);
  pool.race({[&] { pool.submit(newcomer); }, [&] { coin() ? pool->shutdown() : pool->stop(); },
             [&] { hold.open(); }});
  either_way(oldest.outcome() == errc::evicted);
  pool.finish();
}

void cancel_against_shutdown_now() {
  gate hold;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add();
  pool.submit(target);
  bool cancelled = false;
  pool.race(
      {[&] { cancelled = target.result.cancel(); }, [&] { pool->shutdown_now(); }, [&] { hold.open(); }});
  check_cancel(target, either_way(cancelled));
  if (!cancelled && either_way(target.runs == 0))
    check(target.outcome() == errc::shut_down, "it was abandoned");
  pool.finish();
}

void cancel_against_moving_to_another_pool() {
  gate hold;
  gate other_hold;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add();
  pool.submit(target);
  test::test_pool other(fixed_pool(1, 1));
  other.execute(other_hold.passage());
  bool cancelled = false;
  pool.race({[&] { cancelled = target.result.cancel(); },
             [&] {
               for (task& returned : pool->shutdown_now()) {
                 if (coin()) {
                   static_cast<void>(other.try_execute(std::move(returned)));
                 } else {
                   static_cast<void>(test::error_thrown_by([&] { other.execute(std::move(returned)); }));
                 }
               }
             },
             [&] {
               if (coin()) other_hold.open();
             }});
  await_rest();
  check(!cancelled || other.stats().queue_size == 0, "a cancelled task holds no place in its new pool");
  other_hold.open();
  other.join();
  check_cancel(target, either_way(cancelled));
  pool.runs_outside_pool = static_cast<int>(other.stats().completed) - 1;
  hold.open();
  pool.finish();
}

void cancel_against_a_waiting_parent() {
  gate submitted;
  rig pool(fixed_pool(between(1, 2), 2));
  pool->prestart_core_threads();
  errand& child = pool.add();
  errand& parent = pool.add([&] {
    pool.submit(child);
    submitted.open();
    if (child.accepted) child.collect();
  });
  pool.submit(parent);
  bool cancelled = false;
  pool.race({[&] {
    submitted.pass();
    cancelled = child.result.cancel();
  }});
  check(!parent.outcome(), "waiting for a child does not deadlock the pool");
  if (child.accepted) check_cancel(child, either_way(cancelled));
  pool.finish();
}

void waiting_worker_against_moving_to_its_pool() {
  gate hold;
  gate slow;
  rig pool(fixed_pool(1, 2));
  pool.occupy_worker(hold);
  errand& target = pool.add(slow.passage());
  pool.submit(target);
  std::vector<task> returned = pool->shutdown_now();
  test::test_pool other(fixed_pool(1, 2));
  other.execute([&] {
    // What wait() tries once, before it sleeps.
    while (!detail::try_run_named(detail::future_access::record(target.result))) simulation::yield();
  });
  other.execute(std::move(returned.front()));
  await_rest();
  check(other.stats().queue_size == 0, "a task that a waiting worker took holds no place");
  slow.open();
  check(!target.outcome(), "a task runs in its new pool");
  pool.runs_outside_pool = 1;
  hold.open();
  pool.finish();
}

void timed_wait_against_completion() {
  rig pool(any_pool());
  errand& work = pool.add();
  pool.submit(work);
  const auto wait = [&] {
    if (!either_way(work.result.wait_for(tick))) return;
    check(work.returned, "a future is ready only once its task has returned");
    work.memory.read();
  };
  pool.race({wait, wait});
  pool.finish();
}

void dropping_the_future_against_completion() {
  rig pool(any_pool());
  errand& work = pool.add();
  pool.submit(work);
  pool.race({[&] { work.result = {}; }});
  pool.check_all_ran();
  pool.finish();
}

void first_success_against_the_rest() {
  rig pool(fixed_pool(between(1, 2), 4));
  const auto invoke = [&] {
    std::array<errand*, 2> rivals{&pool.add(), &pool.add()};
    detail::batch_wait first(pool->core(), detail::batch_goal::any, detail::never);
    for (errand* rival : rivals) {
      pool.submit(*rival);
      if (!rival->accepted) return;
      first.add(detail::future_access::record(rival->result));
    }
    const std::size_t winner = first.wait_for_any();
    check(rivals[winner]->returned, "the winner has returned");
    rivals[winner]->memory.read();
    errand& loser = *rivals[1 - winner];
    check_cancel(loser, either_way(loser.result.cancel()));
  };
  errand& parent = pool.add(invoke);
  pool.race({[&] {
    if (coin()) return invoke();
    pool.submit(parent);
    parent.collect();
  }});
  pool.finish();
}

const scenario_group cancellation_scenarios("Cancel", resizing::also,
                                            {{"AgainstStart", cancel_against_start},
                                             {"AgainstCompaction", cancel_against_compaction},
                                             {"AgainstMaxWait", cancel_against_max_wait},
                                             {"AgainstTimeout", cancel_against_timeout},
                                             {"AgainstEviction", cancel_against_eviction},
                                             {"AgainstShutdownNow", cancel_against_shutdown_now},
                                             {"AgainstMovingToAnotherPool",
                                              cancel_against_moving_to_another_pool},
                                             {"AgainstAWaitingParent", cancel_against_a_waiting_parent}});

const scenario_group moving_scenarios("Endings", resizing::left_out,
                                      {{"WaitingWorkerAgainstMovingToItsPool",
                                        waiting_worker_against_moving_to_its_pool}});

const scenario_group ending_scenarios("Endings", resizing::also,
                                      {{"DeadlineAgainstSubmission", deadline_against_submission},
                                       {"EvictionAgainstShutdown", eviction_against_shutdown},
                                       {"DroppingTheFuture", dropping_the_future_against_completion},
                                       {"FirstSuccessAgainstTheRest", first_success_against_the_rest},
                                       {"TimedWaitAgainstCompletion", timed_wait_against_completion}});

}  // namespace
}  // namespace millrace::interleavings
