#pragma once

// Beast's stream and Millrace's, each under several layers, behind one interface. So a test is compiled once.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <ostream>

namespace millrace::test {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// The one type of handler with which the layers are compiled.
struct erased_handler {
  void operator()(error_code error, std::size_t bytes = 0) const { function(error, bytes); }

  using executor_type = asio::any_io_executor;
  using cancellation_slot_type = asio::cancellation_slot;
  [[nodiscard]] executor_type get_executor() const noexcept { return executor; }
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

  std::function<void(error_code, std::size_t)> function;
  asio::any_io_executor executor;
  asio::cancellation_slot slot{};
};

/// One end of a connection.
class layered_stream {
 public:
  virtual ~layered_stream() = default;

  // These go through the top layer.
  virtual void handshake(bool as_server, erased_handler handler) = 0;
  virtual void read(asio::mutable_buffer buffer, erased_handler handler) = 0;
  virtual void write(asio::const_buffer buffer, erased_handler handler) = 0;
  virtual void say_goodbye(erased_handler handler) = 0;

  // These go to the lowest.
  virtual void connect(const tcp::endpoint& peer, erased_handler handler) = 0;
  virtual void expires_after(std::chrono::nanoseconds limit) = 0;
  virtual void expires_at(std::chrono::steady_clock::time_point deadline) = 0;
  virtual void expires_never() = 0;
  virtual void cancel() = 0;
  virtual void close() = 0;
  virtual void close_as_beast_does() = 0;
  virtual tcp::socket& socket() = 0;
  virtual tcp::socket release_socket() = 0;
};

enum class maker { beast, millrace };
enum class layer { plain, tls, websocket };

struct stream_kind {
  maker lowest;
  layer top;

  friend std::ostream& operator<<(std::ostream& out, stream_kind kind) {
    out << (kind.lowest == maker::beast ? "Beast" : "Millrace");
    return out << (kind.top == layer::plain ? "Plain" : kind.top == layer::tls ? "Tls" : "WebSocket");
  }
};

std::unique_ptr<layered_stream> make_stream(stream_kind kind, tcp::socket socket);

/// Two ends of a connection over loopback.
struct socket_pair {
  socket_pair(const asio::any_io_executor& near_executor, const asio::any_io_executor& far_executor)
      : ours(near_executor), theirs(far_executor) {
    tcp::acceptor acceptor(far_executor, {asio::ip::address_v4::loopback(), 0});
    ours.connect(acceptor.local_endpoint());
    acceptor.accept(theirs);
    ours.set_option(tcp::no_delay(true));
    theirs.set_option(tcp::no_delay(true));
  }

  tcp::socket ours, theirs;
};

}  // namespace millrace::test
