#pragma once

#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

// No thread is held between attempts. Each is submitted anew, so that a full pool can refuse it: a scheduled
// task would pass the queue's bound.
boost::asio::awaitable<std::string> retry_with_backoff(millrace::thread_pool_executor& pool, auto attempt) {
  using namespace std::chrono_literals;
  boost::asio::steady_timer backoff(co_await boost::asio::this_coro::executor);
  for (auto delay = 10ms;; delay *= 2) {
    try {
      co_return co_await pool.submit([&attempt] { return attempt(); }, boost::asio::use_awaitable);
    } catch (const boost::system::system_error&) {
      throw;  // Refused or cancelled: another attempt would only add to the load.
    } catch (const std::runtime_error& error) {
      if (delay > 1s) throw;
      std::cout << error.what() << ": next attempt in " << delay.count() << " ms\n";
    }
    backoff.expires_after(delay);
    co_await backoff.async_wait(boost::asio::use_awaitable);
  }
}
