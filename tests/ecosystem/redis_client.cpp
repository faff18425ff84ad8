// Runs a Boost.Redis connection on the pool. Usage: redis_client PORT, which with_redis.py gives.

#include <boost/version.hpp>

#if BOOST_VERSION >= 109100  // clang-tidy reads every source, with an older Boost.

#include <millrace/millrace.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/consign.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/redis/connection.hpp>
#include <boost/redis/src.hpp>
#include <iostream>
#include <memory>
#include <string>

namespace {

namespace asio = boost::asio;
namespace redis = boost::redis;

std::string render_page() { return "<p>42</p>"; }

asio::awaitable<std::string> cache_page(millrace::thread_pool_executor& pool, redis::config config) {
  const std::string page = co_await pool.submit(render_page, asio::use_awaitable);

  const auto connection = std::make_shared<redis::connection>(co_await asio::this_coro::executor);
  connection->async_run(config, asio::consign(asio::detached, connection));

  redis::request request;
  request.push("SET", "page", page);
  request.push("GET", "page");
  redis::response<redis::ignore_t, std::string> response;
  co_await connection->async_exec(request, response, asio::use_awaitable);

  connection->cancel();  // Or pool.join() would wait for async_run.
  co_return std::get<1>(response).value();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: redis_client PORT\n";
    return 2;
  }
  redis::config config;
  config.addr = {"127.0.0.1", argv[1]};
  millrace::thread_pool_executor pool(2);

  auto cached = asio::co_spawn(asio::make_strand(pool), cache_page(pool, config), asio::use_future);

  const std::string page = cached.get();
  pool.join();
  std::cout << "Redis holds " << page << '\n';
  return page == render_page() && pool.stats().completed == 1 ? 0 : 1;
}

#endif
