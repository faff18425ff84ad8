#pragma once

// One pool that serves sockets while it is given more tasks than it can run.

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstddef>
#include <thread>
#include <vector>

#include "harness/coroutines.hpp"
#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/contestant.hpp"
#include "workloads/echo.hpp"

namespace bench {

/// Sends a request each millisecond, on each connection in turn, whether or not earlier ones were answered.
/// Latency counts from when a request was due, so a stall shows in every request that it delays.
class paced_client {
 public:
  static constexpr std::chrono::milliseconds period{1};

  paced_client(const asio::any_io_executor& server, std::size_t connections, coroutine_group& echoes) {
    sockets_.reserve(connections);
    while (sockets_.size() < connections) {
      sockets_.push_back(connect_to_echo(context_.get_executor(), server, echoes));
    }
  }

  /// Returns the latencies once every request has been answered, and closes the connections.
  std::vector<nanoseconds> run(clock::time_point start, std::size_t requests) {
    start_ = start;
    latencies_.resize(requests);
    coroutine_group group(1 + sockets_.size());
    group.spawn(context_.get_executor(), send_all());
    for (std::size_t index = 0; index < sockets_.size(); ++index) {
      group.spawn(context_.get_executor(), receive_on(index));
    }
    context_.run();
    sockets_.clear();
    return latencies_;
  }

 private:
  [[nodiscard]] clock::time_point due(std::size_t number) const {
    return start_ + period * static_cast<clock::rep>(number);
  }

  asio::awaitable<void> send_all() {
    asio::steady_timer timer(context_);
    for (std::size_t number = 0; number < latencies_.size(); ++number) {
      timer.expires_at(due(number));
      co_await timer.async_wait(asio::use_awaitable);
      const message request = message_numbered(number);
      co_await asio::async_write(sockets_[number % sockets_.size()], asio::buffer(request),
                                 asio::use_awaitable);
    }
  }

  asio::awaitable<void> receive_on(std::size_t connection) {
    for (std::size_t number = connection; number < latencies_.size(); number += sockets_.size()) {
      message answer{};
      co_await asio::async_read(sockets_[connection], asio::buffer(answer), asio::use_awaitable);
      latencies_[number] = clock::now() - due(number);
      count_answer(answer, number);
    }
  }

  asio::io_context context_{1};
  std::vector<tcp::socket> sockets_;
  clock::time_point start_;
  std::vector<nanoseconds> latencies_;
};

/// For `seconds`, tasks of `work_ns` arrive at `load` times what the workers can do, while a `paced_client`
/// on its own thread sends small requests. Both then stop, so even an unbounded pool answers every request.
template <contestant Pool>
figures mixed(const settings& given) {
  const std::chrono::duration<double> length(given.seconds);
  const nanoseconds work(given.task_ns());
  const auto gap = work / (given.load * static_cast<double>(given.workers));
  const auto offered = static_cast<std::size_t>(length / gap);
  const auto requests = std::max<std::size_t>(1, static_cast<std::size_t>(length / paced_client::period));

  std::atomic<std::size_t> finished = 0;
  coroutine_group echoes(given.connections);
  Pool pool(given);
  paced_client client(pool.context.get_executor(), given.connections, echoes);
  await_backlog(pool);

  const auto start = clock::now() + paced_client::period;
  std::vector<nanoseconds> latencies;
  std::jthread client_thread([&] { latencies = client.run(start, requests); });
  std::size_t accepted = 0;
  for (std::size_t index = 0; index < offered; ++index) {
    // Whole milliseconds, so that the producer takes little of the workers' processor time.
    std::this_thread::sleep_until(
        start + std::chrono::floor<std::chrono::milliseconds>(gap * static_cast<double>(index)));
    const bool taken = offer(pool, [work, &finished] {
      work_for(work);
      ++finished;
      ledger::count();
    });
    if (taken) ++accepted;
  }
  std::this_thread::sleep_until(start + length);
  const auto finished_in_time = static_cast<double>(finished);

  client_thread.join();
  echoes.wait();
  ledger::await(accepted + requests);
  return {{"p99_ns", quantile(latencies, 0.99)},
          {"latency_ns", quantile(latencies, 0.5)},
          {"tasks_per_second", finished_in_time / given.seconds}};
}

}  // namespace bench
