// A completion that Asio cannot allocate is lost, and then on_uncaught must hear of it.

#include "stress/exhaustion/trial.hpp"

#include <millrace/scheduled_thread_pool_executor.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>

namespace millrace::stress::with_asio {
namespace {

namespace asio = boost::asio;
using asio_trial = trial<scheduled_thread_pool_executor>;
constexpr auto sweep = survive_each_failure<scheduled_thread_pool_executor>;

void cold(asio_trial& /*run*/) {}

void full(asio_trial& run) {
  run.occupy_workers();
  run.offer(asio_trial::capacity, [&](slot& work) { work.result = run.pool->submit(work.job()); });
}

template <class Error = std::exception_ptr>
auto token(asio_trial& run, slot& work) {
  work.has_token = true;
  return asio::bind_executor(run.pool->get_executor(),
                             [&work](const Error& error) { ++(error ? work.errors : work.successes); });
}

TEST(FailedAllocationWithAsio, Post) {
  sweep(cold, [](asio_trial& run) {
    run.offer(2, [&](slot& work) { asio::post(run.pool->bounded_executor(), work.job()); });
    run.offer(2, [&](slot& work) {
      work.is_handler = true;
      asio::post(*run.pool, work.job());
    });
  });
}

TEST(FailedAllocationWithAsio, SubmitAndScheduleWithAToken) {
  sweep(cold, [](asio_trial& run) {
    run.offer(3, [&](slot& work) { run.pool->submit(work.job(), token(run, work)); });
    run.offer(1, [&](slot& work) { run.pool->schedule(1min, work.job(), token(run, work)); });
  });
}

TEST(FailedAllocationWithAsio, WaitForRoom) {
  sweep(full, [](asio_trial& run) {
    run.pool->reconfigure({.on_full = rejection::wait()});
    run.offer(2, [&](slot& work) { run.pool->submit(work.job(), token(run, work)); });
    run.offer(2, [&](slot& work) {
      run.pool->async_execute(work.job(), token<boost::system::error_code>(run, work));
    });
  });
}

TEST(FailedAllocationWithAsio, CancelThroughTheSlot) {
  sweep([](asio_trial& run) { run.occupy_workers(); },
        [](asio_trial& run) {
          run.offer(2, [&](slot& work) {
            asio::cancellation_signal signal;
            run.pool->submit(work.job(), asio::bind_cancellation_slot(signal.slot(), token(run, work)));
            signal.emit(asio::cancellation_type::terminal);
          });
        });
}

}  // namespace
}  // namespace millrace::stress::with_asio
