#include <millrace/millrace.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <latch>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

asio::awaitable<void> use(millrace::scheduled_thread_pool_executor& pool) {
  const int answer = co_await pool.submit([] { return 42; });
  std::cout << "submit: " << answer << '\n';

  const millrace::bounded_strand strand(pool, 4);
  const int serialized = co_await strand.submit([] { return 7; }, asio::use_awaitable);
  std::cout << "strand: " << serialized << '\n';

  int runs = 0;
  std::latch third_run(1);
  millrace::periodic series = pool.schedule_at_fixed_rate(0ms, 1ms, [&] {
    if (runs == 3) return;
    if (++runs == 3) third_run.count_down();
  });
  third_run.wait();
  series.cancel();
  co_await series.finished();
  std::cout << "periodic: " << runs << '\n';
}

}  // namespace

int main() {
  asio::io_context io;
  millrace::scheduled_thread_pool_executor pool(2);
  asio::co_spawn(io, use(pool), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  io.run();
}
