#pragma once

// A Beast server with keep-alive and timeouts, on any executor and with either stream.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <chrono>
#include <cstddef>
#include <latch>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "harness/meter.hpp"
#include "workloads/http_clients.hpp"
#include "workloads/sockets.hpp"

namespace bench {

namespace beast = boost::beast;
namespace http = beast::http;

using http_request = http::request<http::string_body>;
using http_response = http::response<http::string_body>;

inline constexpr std::chrono::seconds request_timeout{30};

/// What the connections share. A connection that fails closes, which its client reports.
struct site {
  [[nodiscard]] http_response answer(const http_request& request) const {
    http_response response(http::status::ok, request.version(), body);
    response.set(http::field::content_type, "text/plain");
    response.keep_alive(request.keep_alive());
    response.prepare_payload();
    return response;
  }

  std::string body;
  std::latch open_connections;
};

template <class Stream>
asio::awaitable<void> serve_in_coroutine(tcp::socket socket, site& served) {
  Stream stream(std::move(socket));
  beast::flat_buffer buffer;
  beast::error_code error;
  while (!error) {
    stream.expires_after(request_timeout);
    http_request request;
    co_await http::async_read(stream, buffer, request, asio::redirect_error(asio::use_awaitable, error));
    if (error) break;
    http_response response = served.answer(request);
    co_await http::async_write(stream, response, asio::redirect_error(asio::use_awaitable, error));
  }
  served.open_connections.count_down();
}

template <class Stream>
class callback_connection : public std::enable_shared_from_this<callback_connection<Stream>> {
 public:
  callback_connection(tcp::socket socket, site& served) : stream_(std::move(socket)), served_(served) {}

  void read() {
    request_ = {};
    stream_.expires_after(request_timeout);
    http::async_read(stream_, buffer_, request_,
                     beast::bind_front_handler(&callback_connection::on_read, this->shared_from_this()));
  }

 private:
  void on_read(beast::error_code error, std::size_t /*bytes*/) {
    if (error) return served_.open_connections.count_down();
    response_ = served_.answer(request_);
    http::async_write(stream_, response_,
                      beast::bind_front_handler(&callback_connection::on_write, this->shared_from_this()));
  }

  void on_write(beast::error_code error, std::size_t /*bytes*/) {
    error ? served_.open_connections.count_down() : read();
  }

  Stream stream_;
  site& served_;
  beast::flat_buffer buffer_;
  http_request request_;
  http_response response_;
};

template <class Stream>
void serve(tcp::socket socket, site& served, bool with_callbacks) {
  const asio::any_io_executor executor = socket.get_executor();
  if (with_callbacks) {
    auto connection = std::make_shared<callback_connection<Stream>>(std::move(socket), served);
    asio::dispatch(executor, [connection] { connection->read(); });
  } else {
    asio::co_spawn(executor, serve_in_coroutine<Stream>(std::move(socket), served), asio::detached);
  }
}

/// The main thread is the clients, so `pool_cpu_ns` is the server's CPU time.
template <socket_contestant Pool, class Stream>
figures beast_requests(const settings& given) {
  if (given.feature != "none" && given.feature != "callbacks") {
    throw std::invalid_argument("--feature: " + given.feature + " is not callbacks or none");
  }
  site served{std::string(given.body_bytes, 'x'), std::latch(static_cast<std::ptrdiff_t>(given.connections))};
  Pool pool(given);
  figures result;
  {
    http_clients clients(served.body);
    tcp::acceptor acceptor(pool.executor_for(0), {asio::ip::address_v4::loopback(), 0});
    for (std::size_t index = 0; index < given.connections; ++index) {
      clients.connect(acceptor.local_endpoint());
      tcp::socket accepted = acceptor.accept(asio::any_io_executor(pool.executor_for(index)));
      accepted.set_option(tcp::no_delay(true));
      serve<Stream>(std::move(accepted), served, given.feature == "callbacks");
    }
    result = time_rounds(given, [&](std::size_t count) { clients.make_requests(count); });
  }
  served.open_connections.wait();
  return result;
}

}  // namespace bench
