// A worker that blocks hands the waiting work to another.

#include "interleavings/rig.hpp"

#include <millrace/this_task.hpp>

#include <utility>

namespace millrace::interleavings {
namespace {

pool_options pool_with_a_spare_thread() {
  pool_options options = fixed_pool(between(0, 1), 4);
  options.max_threads = 2;
  options.keep_alive = coin() ? tick : 0 * tick;
  return options;
}

void offer_or_post(rig& pool, errand& work) { coin() ? pool.offer(work) : pool.post(work); }

void blocking_against_submission() {
  gate before;
  gate hold;
  rig pool(pool_with_a_spare_thread());
  pool.execute(pool.add([&] {
    before.pass();
    this_task::blocking(hold.passage());
  }));
  errand& work = pool.add();
  pool.race({[&] { before.open(); }, [&] { offer_or_post(pool, work); }});
  pool.check_all_ran();  // While the first is still blocked.
  hold.open();
  pool.finish();
}

void blocking_against_the_spare_worker_retiring() {
  gate hold;
  rig pool(pool_with_a_spare_thread());
  pool.execute(pool.add([&] {
    this_task::blocking([&] { pool.offer(pool.add()); });
    this_task::blocking(hold.passage());
  }));
  errand& work = pool.add();
  pool.race({[&] { pool.advance(tick); }, [&] { offer_or_post(pool, work); }});
  pool.check_all_ran();
  hold.open();
  pool.finish();
}

void blocking_against_shutdown() {
  gate hold;
  rig pool(pool_with_a_spare_thread());
  pool.execute(pool.add([&] { this_task::blocking(hold.passage()); }));
  pool.execute(pool.add([&] { hold.open(); }));
  pool->shutdown();
  pool.check_all_ran();
  pool.finish();
}

const scenario_group blocking_scenarios("Blocking", resizing::left_out,
                                        {{"AgainstSubmission", blocking_against_submission},
                                         {"AgainstTheSpareWorkerRetiring",
                                          blocking_against_the_spare_worker_retiring},
                                         {"AgainstShutdown", blocking_against_shutdown}});

}  // namespace
}  // namespace millrace::interleavings
