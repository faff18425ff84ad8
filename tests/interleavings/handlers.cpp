// Handlers and tracked work against idle workers and termination.

#include "interleavings/rig.hpp"

#include <array>
#include <cstddef>

namespace millrace::interleavings {
namespace {

void post_against_parking_and_retiring() {
  rig pool(any_pool());
  pool.warm_up();
  pool.race({[&] {
               for (std::size_t left = between(1, 3); left != 0; --left) pool.post(pool.add());
             },
             [&] {
               if (coin()) pool.offer(pool.add());
             },
             [&] {
               if (coin()) pool.advance(tick);
             }});
  pool.check_all_ran();
  pool.finish();
}

void tracked_work_against_termination() {
  rig pool(any_pool());
  pool.warm_up();
  test::tracked_work first = pool->track_work();
  test::tracked_work second = pool->track_work();
  const auto complete = [&](test::tracked_work& operation) {
    if (coin()) pool.post(pool.add());
    check(!pool->is_terminated(), "outstanding work holds off termination");
    operation.reset();
  };
  pool.race({[&] { complete(first); }, [&] { complete(second); }, [&] { pool->shutdown(); }});
  pool.check_all_ran();
  check(pool->is_terminated(), "the pool terminates when the last work ends");
  pool.finish();
}

void tracked_work_against_join() {
  std::array<simulation::race_probe, 2> results;
  rig pool(any_pool());
  pool.warm_up();
  std::array<test::tracked_work, 2> operations{pool->track_work(), pool->track_work()};
  const auto complete = [&](std::size_t index) {
    results[index].write();
    operations[index].reset();
  };
  pool.race({[&] { complete(0); }, [&] { complete(1); },
             [&] {
               pool->join();
               for (const simulation::race_probe& result : results) result.read();
             }});
  pool.finish();
}

void chain_of_handlers_against_shutdown() {
  rig pool(any_pool());
  errand& last = pool.add();
  errand& middle = pool.add([&] { pool.post(last); });
  pool.post(pool.add([&] { pool.post(middle); }));
  pool.race({[&] {
    pool->join();
    check(last.returned, "a handler's own handlers run before termination");
  }});
  pool.finish();
}

void chain_of_handlers_against_the_destructor() {
  rig pool(any_pool());
  const test::test_pool& target = *pool.operator->();
  errand& last = pool.add();
  pool.post(pool.add([&] { target.post([work = pool.body_of(last)]() mutable { work(); }); }));
  pool.race({});
  pool.destroy_pool();
  check(last.returned, "the destructor finishes a short chain of handlers");
}

void post_against_stop() {
  rig pool(any_pool());
  pool.warm_up();
  test::tracked_work operation = pool->track_work();
  errand& racing = pool.add();
  errand& late = pool.add();
  pool.race({[&] { pool.post(racing); },
             [&] {
               pool->stop();
               pool.post(late);
             }});
  pool.finish();
  either_way(racing.runs == 1);
  check(late.runs == 0, "a handler posted after stop() never runs");
  operation.reset();
  pool.destroy_pool();
  check(racing.bodies + late.bodies == 0, "the destructor destroys the handlers that never ran");
}

const scenario_group handler_scenarios("Handlers", resizing::also,
                                       {{"AgainstParkingAndRetiring", post_against_parking_and_retiring},
                                        {"TrackedWorkAgainstTermination", tracked_work_against_termination},
                                        {"TrackedWorkAgainstJoin", tracked_work_against_join},
                                        {"ChainAgainstShutdown", chain_of_handlers_against_shutdown},
                                        {"ChainAgainstTheDestructor",
                                         chain_of_handlers_against_the_destructor},
                                        {"AgainstStop", post_against_stop}});

}  // namespace
}  // namespace millrace::interleavings
