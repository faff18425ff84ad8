#pragma once

// An echo server over loopback TCP, for the workloads that have sockets.

#include <array>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "harness/coroutines.hpp"
#include "harness/ledger.hpp"

namespace bench {

using asio::ip::tcp;

using message = std::array<std::uint64_t, 8>;

inline message message_numbered(std::uint64_t number) {
  message result{};
  result.fill(number);
  return result;
}

/// Counts an answer in the ledger, or throws if it is not the echo of that request.
inline void count_answer(const message& answer, std::uint64_t number) {
  if (answer != message_numbered(number)) throw std::runtime_error("an echo came back wrong");
  ledger::count();
}

/// Sends each message back, until the client closes.
inline asio::awaitable<void> echo(tcp::socket socket) {
  message received{};
  for (;;) {
    boost::system::error_code error;
    co_await asio::async_read(socket, asio::buffer(received),
                              asio::redirect_error(asio::use_awaitable, error));
    if (error == asio::error::eof) co_return;
    if (error) throw boost::system::system_error(error);
    co_await asio::async_write(socket, asio::buffer(received), asio::use_awaitable);
  }
}

/// Returns a socket on `client` that is connected to a new `echo()` on `server`.
inline tcp::socket connect_to_echo(const asio::any_io_executor& client, const asio::any_io_executor& server,
                                   coroutine_group& echoes) {
  tcp::acceptor acceptor(server, {asio::ip::address_v4::loopback(), 0});
  tcp::socket connected(client);
  connected.connect(acceptor.local_endpoint());
  tcp::socket accepted = acceptor.accept();
  connected.set_option(tcp::no_delay(true));
  accepted.set_option(tcp::no_delay(true));
  echoes.spawn(server, echo(std::move(accepted)));
  return connected;
}

}  // namespace bench
