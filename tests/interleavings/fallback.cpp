// A thread of its own polls when no worker can, and gives way when one can again.

#include "interleavings/io_rig.hpp"

#include <cstddef>

namespace millrace::interleavings {
namespace {

void completion_with_every_worker_stuck() {
  gate hold;
  const std::size_t threads = between(1, 2);
  io_rig pool(fixed_pool(threads, 4));
  if (coin()) pool.start_io();
  pool.warm_up();
  pool.race({[&] {
               for (std::size_t count = 0; count < threads; ++count) pool.execute(pool.add(hold.passage()));
             },
             [&] { pool.complete(pool.start_inline_operation()); }});
  if (coin()) await_rest();
  pool.complete(pool.start_inline_operation());
  pool.check_all_completed();  // While the tasks hold their workers.
  hold.open();
  pool.finish();
}

void completion_with_no_worker() {
  io_rig pool(any_pool());
  const auto complete_one = [&] { pool.complete(pool.start_inline_operation()); };
  pool.race({complete_one, complete_one});
  pool.check_all_completed();
  check(pool->stats().largest_pool_size == 0, "an inline completion starts no worker");
  pool.complete(pool.start_operation());
  pool.check_all_completed();
  pool.finish();
}

void completion_against_termination() {
  io_rig pool(any_pool());
  pool.warm_up();
  io_operation& operation = pool.start_inline_operation();
  pool.race({[&] { pool.complete(operation); }, [&] { pool->join(); }});
  pool.check_all_completed();
  pool.finish();
}

void job_waits_for_its_own_operation() {
  io_rig pool(fixed_pool(1, 4));
  if (coin()) pool.start_io();
  pool.warm_up();
  errand& job = pool.add([&] {
    for (std::size_t left = between(1, 2); left != 0; --left) {
      io_operation& operation = pool.start_inline_operation();
      pool.complete(operation);
      operation.done.pass();
    }
  });
  coin() ? pool.execute(job) : pool.post(job);
  pool.check_all_completed();
  check(job.returned, "a job may wait for its own operation");
  pool.finish();
}

void fallback_against_a_returning_worker() {
  gate hold;
  io_rig pool(fixed_pool(1, 4));
  pool.start_io();
  pool.occupy_worker(hold);
  pool.race({[&] { hold.open(); }, [&] { pool.complete(pool.start_operation()); },
             [&] {
               if (coin()) pool.offer(pool.add());
             }});
  pool.check_all_completed();
  pool.make_ready(pool.start_operation());
  pool.check_all_completed();
  pool.finish();
}

// Between two jobs that block, the worker may take an event that the fallback was about to wait for.
void fallback_against_a_poll_between_jobs() {
  gate first;
  gate second;
  io_rig pool(fixed_pool(1, 4));
  pool.start_io();
  pool.occupy_worker(first);
  coin() ? pool.execute(pool.add(second.passage())) : pool.post(pool.add(second.passage()));
  await_rest();
  io_operation& early = pool.start_inline_operation();
  io_operation& late = pool.start_inline_operation();
  pool.race({[&] { pool.make_ready(early); },
             [&] {
               early.done.pass();
               pool.make_ready(late);
             },
             [&] {
               if (coin()) early.done.pass();
               first.open();
             }});
  pool.check_all_completed();  // While the second holds the worker.
  second.open();
  pool.finish();
}

void alarm_wakes_the_fallback_poller() {
  gate hold;
  io_rig pool(fixed_pool(1, 4));
  pool.start_io();
  pool.occupy_worker(hold);
  errand& work = pool.add();
  pool.race({[&] {
               pool.submit(work, {.max_wait = tick});
               pool.advance(tick);
             },
             [&] { pool.complete(pool.start_inline_operation()); }});
  check(work.outcome() == errc::expired, "a deadline is kept while the fallback polls");
  hold.open();
  pool.finish();
}

// The operation blocks on whichever thread finds it, until a job and another operation have run.
void operation_blocks_unannounced() {
  io_rig pool(fixed_pool(2, 4));
  pool->prestart_core_threads();
  pool.share_context();
  await_rest();
  gate began;
  gate job_ran;
  io_operation& other = pool.start_inline_operation();
  pool.complete(pool.start_inline_operation([&] {
    began.open();
    job_ran.pass();
    other.done.pass();
  }));
  began.pass();
  pool.race({[&] { pool.execute(pool.add([&] { job_ran.open(); })); }, [&] { pool.complete(other); }});
  pool.check_all_completed();
  pool.finish();
}

void pool_of_one_polls_on_one_thread() {
  gate hold;
  io_rig pool(fixed_pool(1, 4));
  pool.start_io();
  pool.occupy_worker(hold);
  pool.race({[&] { hold.open(); }, [&] { pool.complete(pool.start_operation()); }});
  pool.check_all_completed();
  check(pool.most_threads_polling() == 1, "a pool of one polls on one thread at a time");
  pool.finish();
}

const scenario_group fallback_scenarios("Fallback", resizing::left_out,
                                        {{"EveryWorkerIsStuck", completion_with_every_worker_stuck},
                                         {"NoWorkerExists", completion_with_no_worker},
                                         {"JobWaitsForItsOwnOperation", job_waits_for_its_own_operation},
                                         {"AgainstAPollBetweenJobs", fallback_against_a_poll_between_jobs},
                                         {"OperationBlocksUnannounced", operation_blocks_unannounced},
                                         {"PoolOfOneKeepsOrder", pool_of_one_polls_on_one_thread},
                                         {"WakesForADeadline", alarm_wakes_the_fallback_poller}});

const scenario_group takeover_scenarios("Fallback", resizing::also,
                                        {{"AgainstTermination", completion_against_termination},
                                         {"AgainstAReturningWorker", fallback_against_a_returning_worker}});

}  // namespace
}  // namespace millrace::interleavings
