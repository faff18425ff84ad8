#pragma once

// Round trips over sockets that are built on the contestant's own executors.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <concepts>
#include <cstddef>
#include <vector>

#include "harness/coroutines.hpp"
#include "harness/meter.hpp"
#include "workloads/echo.hpp"

namespace bench {

/// `settings::workers` running threads, and the executor on which each connection lives.
template <class Pool>
concept socket_contestant =
    std::constructible_from<Pool, const settings&> && requires(Pool pool, std::size_t connection) {
      { pool.executor_for(connection) } -> std::convertible_to<asio::any_io_executor>;
    };

enum class socket_layout {
  plain,         ///< Both ends of each connection are on the pool.
  strands,       ///< The same, with a strand for each socket.
  client_thread  ///< The clients are on an `io_context` that the main thread runs.
};

inline asio::awaitable<void> make_trips(tcp::socket& socket, std::size_t count) {
  for (std::size_t trip = 0; trip < count; ++trip) {
    const message request = message_numbered(trip + 1);
    message answer{};
    co_await asio::async_write(socket, asio::buffer(request), asio::use_awaitable);
    co_await asio::async_read(socket, asio::buffer(answer), asio::use_awaitable);
    count_answer(answer, trip + 1);
  }
}

/// Each of `connections` clients sends 64 bytes, waits for their echo, and repeats.
template <socket_contestant Pool, socket_layout Layout>
figures socket_trips(const settings& given) {
  constexpr bool client_thread = Layout == socket_layout::client_thread;
  coroutine_group echoes(given.connections);
  asio::io_context client_context(1);
  Pool pool(given);

  const auto on_pool = [&](std::size_t connection) -> asio::any_io_executor {
    if constexpr (Layout == socket_layout::strands) {
      return asio::make_strand(pool.executor_for(connection));
    } else {
      return pool.executor_for(connection);
    }
  };
  std::vector<tcp::socket> clients;
  clients.reserve(given.connections);
  for (std::size_t index = 0; index < given.connections; ++index) {
    const asio::any_io_executor client = client_thread ? client_context.get_executor() : on_pool(index);
    clients.push_back(connect_to_echo(client, on_pool(index), echoes));
  }

  figures result = time_rounds(given, [&](std::size_t count) {
    coroutine_group round(clients.size());
    for (std::size_t index = 0; index < clients.size(); ++index) {
      tcp::socket& client = clients[index];
      round.spawn(client.get_executor(), make_trips(client, share_of(count, clients.size(), index)));
    }
    if constexpr (client_thread) {
      client_context.restart();
      client_context.run();
    }
    round.wait();
  });
  clients.clear();
  echoes.wait();
  return result;
}

template <socket_contestant Pool>
workload_table socket_workloads() {
  return {{"sockets", socket_trips<Pool, socket_layout::plain>},
          {"sockets-strand", socket_trips<Pool, socket_layout::strands>},
          {"sockets-client", socket_trips<Pool, socket_layout::client_thread>}};
}

}  // namespace bench
