// Each case must fail to compile, with the message that CMakeLists.txt gives for it.

#include <millrace/millrace.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <coroutine>

namespace asio = boost::asio;

asio::awaitable<void> coroutine();
asio::awaitable<void, asio::io_context::executor_type> coroutine_for_an_io_context();

struct lazy {
  struct promise_type {
    std::suspend_always initial_suspend();
  };
};
lazy lazy_coroutine();

void misuse([[maybe_unused]] millrace::scheduled_thread_pool_executor& pool) {
#if defined(COROUTINE_AS_HANDLER)
  pool.get_executor().execute(coroutine);
#elif defined(COROUTINE_POSTED_AS_HANDLER)
  asio::post(pool, coroutine);
#elif defined(COROUTINE_AS_BLOCKING_HANDLER)
  asio::require(pool.get_executor(), asio::execution::blocking.always).execute(coroutine);
#elif defined(COROUTINE_FOR_ANOTHER_EXECUTOR)
  pool.submit(coroutine_for_an_io_context);
#elif defined(LAZY_COROUTINE_EXECUTED)
  pool.execute(lazy_coroutine);
#elif defined(TASK_AS_SERIES)
  pool.schedule_at_fixed_rate(std::chrono::seconds(0), std::chrono::seconds(1), millrace::task([] {}));
#elif defined(STRAND_ON_A_BOUNDED_VIEW)
  asio::make_strand(pool.bounded_executor());
#endif
}
