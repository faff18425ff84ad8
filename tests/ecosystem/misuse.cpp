// Each case must fail to compile, with the message that CMakeLists.txt gives.

#include <boost/version.hpp>

#if BOOST_VERSION >= 109100  // clang-tidy reads every source, with an older Boost.

#include <millrace/millrace.hpp>

#include <boost/asio/post.hpp>
#include <boost/cobalt/task.hpp>
#include <chrono>

boost::cobalt::task<void> lazy();

void misuse(millrace::scheduled_thread_pool_executor& pool) {
#if defined(EXECUTED)
  pool.execute(lazy);
#elif defined(PERIODIC)
  pool.schedule_at_fixed_rate(std::chrono::seconds(0), std::chrono::seconds(1), lazy);
#elif defined(IN_A_GROUP)
  millrace::task_group(pool).execute(lazy);
#elif defined(POSTED_AS_HANDLER)
  boost::asio::post(pool, lazy);
#elif defined(POSTED_AS_TASK)
  boost::asio::post(pool.bounded_executor(), lazy);
#elif defined(POSTED_TO_A_BOUNDED_STRAND)
  boost::asio::post(millrace::bounded_strand(pool, 1), lazy);
#endif
}

#endif
