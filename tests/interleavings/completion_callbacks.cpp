// The waits that hold no thread, on which Asio's completion tokens are built.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"

#include <memory>
#include <utility>

namespace millrace::interleavings {
namespace {

class single_callback final : public detail::completion_callback {
 public:
  void deliver(error_code outcome) override {
    check(simulation::mutexes_held() == 0, "a completion callback is delivered under no pool lock");
    check(!std::exchange(delivered_, true), "a completion callback is delivered once");
    outcome_ = outcome;
    told_.open();
  }

  error_code wait() {
    told_.pass();
    return outcome_;
  }

 private:
  gate told_;
  bool delivered_ = false;
  error_code outcome_;
};

void admission_against_cancellation() {
  gate hold;
  rig pool(fixed_pool(1, handoff));
  pool.occupy_worker(hold);
  errand& work = pool.add();
  const auto admitted = std::make_shared<single_callback>();
  const bool closes = coin();
  pool.attempt(work, [&] {
    detail::submit_when_room(pool->core(), pool.body_of(work), admitted);
    pool.race({[&] { detail::stop_waiting_for_room(pool->core(), *admitted); }, [&] { hold.open(); },
               [&] {
                 if (closes) pool->shutdown();
               }});
    work.refusal = admitted->wait();
  });
  if (!either_way(work.accepted)) {
    check(work.refusal == test::operation_aborted() || (closes && work.refusal == errc::shut_down),
          "a producer that is turned away is told why");
  }
  pool.check_all_ran();
  pool.finish();
}

void admission_against_cancelling_the_task() {
  gate hold;
  pool_options options = fixed_pool(1, 1);
  options.on_full = rejection::wait();
  rig pool(std::move(options));
  pool.occupy_worker(hold);
  errand& queued = pool.add();
  errand& work = pool.add();
  pool.submit(queued);
  pool.attempt(work, [&] {
    task waiting = detail::make_recorded_task<void>(pool.body_of(work), {});
    work.result = detail::make_future<void>(waiting);
    detail::submit_task(pool->core(), std::move(waiting), detail::submit_mode::token);
  });
  // The worker is stuck throughout, so it pops nothing that the two leave behind.
  pool.race({[&] { check(queued.result.cancel(), "it had not started"); },
             [&] { check(work.result.cancel(), "it had not started"); }});
  await_rest();
  check(pool->stats().queue_size == 0, "a task that is cancelled on its way in holds no place");
  either_way(pool->stats().rejected == 0);
  hold.open();
  pool.finish();
}

void termination_against_its_deadline() {
  rig pool(any_pool());
  errand& first = pool.add();
  errand& second = pool.add();
  const auto terminated = std::make_shared<single_callback>();
  pool.race({[&] { pool.submit(first); }, [&] { pool.submit(second); },
             [&] { detail::shutdown_and_notify(pool->core(), tick, terminated); }});
  if (either_way(terminated->wait().failed())) {
    check(terminated->wait() == test::timed_out(), "only the deadline fails a shutdown");
  } else {
    check(pool->is_terminated(), "success is told after termination");
    pool.check_all_ran();
  }
  await_rest();
  pool.finish();
}

const scenario_group token_scenarios("CompletionCallbacks", resizing::left_out,
                                     {{"AdmissionAgainstCancellingTheTask",
                                       admission_against_cancelling_the_task}});

const scenario_group callback_scenarios("CompletionCallbacks", resizing::also,
                                        {{"AdmissionAgainstCancellation", admission_against_cancellation},
                                         {"TerminationAgainstItsDeadline",
                                          termination_against_its_deadline}});

}  // namespace
}  // namespace millrace::interleavings
