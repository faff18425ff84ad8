// Each worker counts outstanding work by itself, and a closing pool goes by the sum.

#include "interleavings/rig.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace millrace::interleavings {
namespace {

/// Outstanding work that may start and end on any thread.
class pending_result {
 public:
  explicit pending_result(rig& pool) noexcept : pool_(pool) {}

  void start() {
    work_ = pool_->track_work();
    started_.open();
  }

  void finish() {
    started_.pass();
    check(!pool_->is_terminated(), "outstanding work holds off termination");
    if (coin()) pool_.post(pool_.add());
    value_.write();
    work_.reset();
  }

  void read() const noexcept { value_.read(); }

 private:
  rig& pool_;
  gate started_;
  test::tracked_work work_;
  simulation::race_probe value_;
};

void work_from_a_worker_ends_outside() {
  rig pool(any_pool());
  pool.warm_up();
  pending_result result(pool);
  pool.post(pool.add([&] { result.start(); }));
  pool.race({[&] { result.finish(); },
             [&] {
               pool->join();
               result.read();
             }});
  pool.check_all_ran();
  pool.finish();
}

void work_ends_on_another_worker() {
  rig pool(fixed_pool(between(2, 3), 4));
  pool->prestart_core_threads();
  pending_result first(pool);
  pending_result second(pool);
  second.start();
  pool.post(pool.add([&] { first.start(); }));
  pool.post(pool.add([&] { first.finish(); }));
  pool.race({[&] { pool.post(pool.add([&] { second.finish(); })); }, [&] { pool->shutdown(); }});
  pool.check_all_ran();
  check(pool->is_terminated(), "the pool terminates when the last work ends");
  pool.finish();
}

// The count outside the workers is then zero, with work still outstanding.
void shares_that_cancel_out() {
  rig pool(any_pool());
  pool.warm_up();
  pending_result inside(pool);
  pending_result first(pool);
  pending_result last(pool);
  first.start();
  pool.post(pool.add([&] {
    inside.start();
    last.start();
  }));
  pool.race({[&] { inside.finish(); }, [&] { pool.post(pool.add([&] { first.finish(); })); },
             [&] { pool->shutdown(); }});
  await_rest();
  last.finish();
  pool.check_all_ran();
  check(pool->is_terminated(), "the pool terminates when the last work ends");
  pool.finish();
}

void joining_pool_keeps_its_workers() {
  gate hold;
  const std::size_t threads = between(2, 3);
  std::size_t started = 0;
  pool_options options = fixed_pool(threads, 4);
  options.threads = [&, start = native_threads()](std::string name, task body) {
    ++started;
    return start(std::move(name), std::move(body));
  };
  rig pool(std::move(options));
  pool->prestart_core_threads();
  // Either may post more.
  test::tracked_work work = coin() ? pool->track_work() : nullptr;
  if (!work) pool.post(pool.add(hold.passage()));
  pool.race({[&] { pool->join(); }}, [&] {
    for (int round = 0; round < 2; ++round) {
      pool.post(pool.add());
      pool.check_all_ran();
      check(pool->stats().pool_size == threads && started == threads, "a pool in join() keeps its workers");
    }
    work.reset();
    hold.open();
  });
  pool.finish();
}

const scenario_group outstanding_work_scenarios("Termination", resizing::also,
                                                {{"WorkFromAWorkerEndsOutside",
                                                  work_from_a_worker_ends_outside},
                                                 {"SharesThatCancelOut", shares_that_cancel_out}});

const scenario_group termination_scenarios("Termination", resizing::left_out,
                                           {{"WorkEndsOnAnotherWorker", work_ends_on_another_worker},
                                            {"JoinKeepsTheWorkers", joining_pool_keeps_its_workers}});

}  // namespace
}  // namespace millrace::interleavings
