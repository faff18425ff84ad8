// The caller of run() serves handlers and I/O when the workers do not, and a shared context has work of its
// own.

#include "interleavings/io_rig.hpp"

#include <cstddef>

namespace millrace::interleavings {
namespace {

void runner_serves_while_every_worker_is_stuck() {
  gate hold;
  const std::size_t threads = between(1, 2);
  io_rig pool(fixed_pool(threads, 4));
  for (std::size_t count = 0; count < threads; ++count) pool.occupy_worker(hold);
  pool.race({[&] { pool->run(); }}, [&] {
    for (int round = 0; round < 2; ++round) {
      coin() ? pool.post(pool.add()) : pool.complete(pool.start_operation());
      if (coin()) await_rest();
    }
    pool.check_all_completed();  // While the tasks hold their workers.
    hold.open();
    pool->shutdown();
  });
  check(pool->is_terminated(), "run() returns only after termination");
  pool.finish();
}

void runner_against_shutdown() {
  io_rig pool(any_pool());
  pool.warm_up();
  auto work = pool->track_work();
  pool.race({[&] { pool->run(); }, [&] { pool->shutdown(); }}, [&] {
    pool.post(pool.add([&] {
      check(!pool->is_terminated(), "termination waits for the runner's handler");
      if (coin()) pool.post(pool.add());
    }));
    work.reset();
  });
  pool.check_all_completed();
  pool.finish();
}

void runner_against_stop() {
  io_rig pool(any_pool());
  pool.warm_up();
  io_operation& operation = pool.start_inline_operation();
  pool.race({[&] { pool->run(); }, [&] { pool.make_ready(operation); }}, [&] {
    pool->stop();
    pool->join();
    const int runs = operation.runs;
    await_rest();
    check(operation.runs == runs, "no operation runs after stop() and join()");
  });
  pool.finish();
}

// The pool's work and the context's hand over to each other, and termination may slip in at no point.
void context_and_pool_pass_work_back_and_forth() {
  io_rig pool(any_pool());
  pool.warm_up();
  pool.share_context();
  bool ended = false;
  const action last = [&] {
    check(!pool->is_terminated(), "the context's work holds off termination");
    ended = true;
  };
  const action handler = [&] { pool.complete(pool.start_inline_operation(last)); };
  io_operation& first =
      pool.start_inline_operation([&] { coin() ? pool.post(pool.add(handler)) : handler(); });
  pool.race({[&] { pool.complete(first); }, [&] { pool->join(); }});
  check(ended, "join() waits for the context's work");
  pool.check_all_completed();
  pool.finish();
}

void tracked_work_hands_over_to_the_context() {
  io_rig pool(any_pool());
  pool.share_context();
  test::tracked_work work;
  io_operation& first = pool.start_inline_operation([&] { work = pool->track_work(); });
  pool.race({[&] { pool->join(); }}, [&] {
    pool.complete(first);
    first.done.pass();
    io_operation& last = pool.start_inline_operation();
    work.reset();
    await_rest();
    check(!pool->is_terminated(), "the context's work holds off termination");
    pool.complete(last);
  });
  pool.check_all_completed();
  pool.finish();
}

const scenario_group runner_scenarios("Runner", resizing::left_out,
                                      {{"EveryWorkerIsStuck", runner_serves_while_every_worker_is_stuck},
                                       {"AgainstShutdown", runner_against_shutdown},
                                       {"AgainstStop", runner_against_stop}});

const scenario_group context_scenarios("SharedContext", resizing::left_out,
                                       {{"PassesWorkBackAndForth", context_and_pool_pass_work_back_and_forth},
                                        {"TakesOverFromTrackedWork",
                                         tracked_work_hands_over_to_the_context}});

}  // namespace
}  // namespace millrace::interleavings
