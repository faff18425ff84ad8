// A program for the Asio macros that change what the headers can use. It is built once with each.

#include <millrace/millrace.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <chrono>
#include <exception>
#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

bool completes_on_a_type_erased_executor(millrace::thread_pool_executor& pool) {
  asio::io_context io;
  int result = 0;
  const auto keep = [&](const std::exception_ptr& /*error*/, int value) { result = value; };
  pool.submit([] { return 42; }, asio::bind_executor(asio::any_io_executor(io.get_executor()), keep));
  io.run();
  return result == 42;
}

bool runs_a_timer(millrace::thread_pool_executor& pool) {
  asio::steady_timer timer(pool, 1ms);
  return timer.async_wait(asio::use_future).wait_for(20s) == std::future_status::ready;
}

#ifdef BOOST_ASIO_HAS_CO_AWAIT
millrace::task_local<int> request;

asio::awaitable<int> read_after_a_wait() {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  asio::steady_timer timer(executor, 1ms);
  co_await timer.async_wait(asio::use_awaitable);
  co_return request.get() != nullptr ? *request.get() : 0;
}

bool runs_a_coroutine(millrace::thread_pool_executor& pool) {
  const auto scope = request.set(7);
  return pool.submit(read_after_a_wait).get() == 7;
}
#endif

bool check(const char* what, bool holds) {
  if (!holds) std::cerr << "failed: " << what << '\n';
  return holds;
}

}  // namespace

int main() {
  millrace::thread_pool_executor pool(2);
  bool passed = check("completion", completes_on_a_type_erased_executor(pool));
  passed &= check("timer", runs_a_timer(pool));
#ifdef BOOST_ASIO_HAS_CO_AWAIT
  passed &= check("coroutine", runs_a_coroutine(pool));
#endif
  return passed ? 0 : 1;
}
