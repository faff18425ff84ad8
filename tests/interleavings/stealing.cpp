// Handlers that a worker posts stay in its own queue, unless that would leave them waiting.

#include "interleavings/rig.hpp"

#include <algorithm>
#include <cstddef>
#include <list>
#include <utility>

namespace millrace::interleavings {
namespace {

std::size_t lone_job_or_batch() { return coin() ? 1 : between(2, 5); }

void blocked_worker_beside_idle_ones() {
  gate hold;
  rig pool(fixed_pool(between(2, 3), 8));
  pool->prestart_core_threads();
  pool.warm_up();
  pool.post(pool.add([&] {
    for (std::size_t left = lone_job_or_batch(); left != 0; --left) pool.post(pool.add());
    hold.pass();
  }));
  pool.check_all_ran();  // While it holds its worker.
  hold.open();
  pool.finish();
}

// A thief takes more than it runs, and may block in its turn.
void blocked_thief_beside_an_idle_worker() {
  gate hold;
  rig pool(fixed_pool(3, 8));
  pool->prestart_core_threads();
  pool.warm_up();
  pool.post(pool.add([&] {
    pool.post(pool.add(hold.passage()));
    for (std::size_t left = between(1, 4); left != 0; --left) pool.post(pool.add());
    hold.pass();
  }));
  pool.check_all_ran();  // While the two hold their workers.
  hold.open();
  pool.finish();
}

void blocked_worker_beside_busy_ones() {
  gate hold;
  const std::size_t threads = between(2, 3);
  rig pool(fixed_pool(threads, 8));
  pool->prestart_core_threads();
  const bool tasks = coin();
  const std::size_t posted = lone_job_or_batch();
  std::size_t ran = 0;
  const action flood = [&] {
    if (ran != posted) tasks ? pool.execute(pool.add(flood)) : pool.post(pool.add(flood));
  };
  for (std::size_t count = 1; count < threads; ++count) flood();
  pool.post(pool.add([&] {
    for (std::size_t count = 0; count < posted; ++count) pool.post(pool.add([&] { ++ran; }));
    hold.pass();
  }));
  pool.check_all_ran();  // While it holds its worker.
  hold.open();
  pool.finish();
}

void pool_of_one_keeps_exact_order() {
  pool_options options = any_pool();
  options.core_threads = between(0, 1);
  options.max_threads = 1;
  rig pool(std::move(options));
  pool.warm_up();
  std::list<const errand*> posted;  // As each call returns.
  const auto post = [&](const action& inside) {
    errand& handler = pool.add([earlier = posted, inside] {
      check(std::ranges::all_of(earlier, &errand::returned), "handlers run in the order posted");
      if (inside) inside();
    });
    pool.post(handler);
    posted.push_back(&handler);
  };
  const action post_two = [&] {
    post({});
    post({});
  };
  pool.race({[&] { post(post_two); }, post_two});
  pool.check_all_ran();
  pool.finish();
}

void retiring_with_a_local_queue() {
  gate queued;
  gate shrunk;
  rig pool(fixed_pool(between(2, 3), 8));
  pool->prestart_core_threads();
  pool.post(pool.add([&] {
    queued.open();
    for (std::size_t left = lone_job_or_batch(); left != 0; --left) pool.post(pool.add());
    if (coin()) shrunk.pass();
  }));
  pool.race({[&] {
               queued.pass();
               pool.reconfigure({.core_threads = between(0, 1), .max_threads = 1, .keep_alive = 0 * tick});
               shrunk.open();
             },
             [&] {
               if (coin()) pool.post(pool.add());
             }});
  pool.check_all_ran();
  pool.finish();
}

const scenario_group stealing_scenarios("Stealing", resizing::left_out,
                                        {{"FromABlockedWorkerByIdleOnes", blocked_worker_beside_idle_ones},
                                         {"FromABlockedWorkerByBusyOnes", blocked_worker_beside_busy_ones},
                                         {"FromABlockedThief", blocked_thief_beside_an_idle_worker},
                                         {"FromARetiredWorker", retiring_with_a_local_queue},
                                         {"PoolOfOneKeepsExactOrder", pool_of_one_keeps_exact_order}});

}  // namespace
}  // namespace millrace::interleavings
