#pragma once

#include <sys/epoll.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>
#include <cerrno>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "harness/ledger.hpp"

namespace bench {

/// Keep-alive clients on the calling thread, each with one request in flight. Like `wrk`, they use `epoll`
/// directly, so as to be faster than the server. They check every byte of every answer.
class http_clients {
 public:
  explicit http_clients(const std::string& body)
      : expected_("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: " +
                  std::to_string(body.size()) + "\r\n\r\n" + body) {}

  void connect(const boost::asio::ip::tcp::endpoint& server) {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = clients_.size()}};
    auto& socket = clients_.emplace_back(client{boost::asio::ip::tcp::socket(context_)}).socket;
    socket.connect(server);
    checked(epoll_ctl(epoll_.native_handle(), EPOLL_CTL_ADD, socket.native_handle(), &event));
  }

  /// Returns when `count` requests have been answered.
  void make_requests(std::size_t count) {
    std::size_t unsent = count;
    const auto send_next = [&](client& from) {
      if (unsent == 0) return;
      --unsent;
      boost::asio::write(from.socket, boost::asio::buffer(request));
    };
    for (client& each : clients_) send_next(each);
    std::array<epoll_event, 256> events{};
    while (count != 0) {
      const int ready = checked(epoll_wait(epoll_.native_handle(), events.data(), events.size(), -1));
      for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
        client& from = clients_[event.data.u64];
        if (!receive(from)) continue;
        ledger::count();
        --count;
        send_next(from);
      }
    }
  }

 private:
  static constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

  struct client {
    boost::asio::ip::tcp::socket socket;
    std::size_t received = 0;
  };

  static int checked(int result) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), "epoll");
    return result;
  }

  /// Returns true if the answer is complete.
  bool receive(client& from) {
    const std::string_view part(space_.data(), from.socket.read_some(boost::asio::buffer(space_)));
    if (!std::string_view(expected_).substr(from.received).starts_with(part)) {
      throw std::runtime_error("an answer came back wrong");
    }
    from.received = (from.received + part.size()) % expected_.size();
    return from.received == 0;
  }

  std::string expected_;
  std::vector<char> space_ = std::vector<char>(expected_.size());
  boost::asio::io_context context_{1};  // It only owns the descriptors, and never runs.
  boost::asio::posix::stream_descriptor epoll_{context_, checked(epoll_create1(0))};
  std::vector<client> clients_;
};

}  // namespace bench
