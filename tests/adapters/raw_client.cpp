#include "raw_client.hpp"

#include "support/eventually.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace millrace::test {

raw_client::raw_client(std::uint16_t port, std::string_view first_bytes)
    : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
  const timeval limit{.tv_sec = patience.count(), .tv_usec = 0};
  const int on = 1;
  sockaddr_in server{};
  server.sin_family = AF_INET;
  server.sin_port = htons(port);
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
      ::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0) {
    const int cause = errno;
    ::close(socket_);
    throw std::system_error(cause, std::generic_category(), "cannot connect");
  }
  send(first_bytes);
}

raw_client::~raw_client() { ::close(socket_); }

bool raw_client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

void raw_client::finish_sending() const { ::shutdown(socket_, SHUT_WR); }

std::string raw_client::read(std::size_t size) const {
  std::string bytes;
  std::array<char, 4096> part{};
  while (bytes.size() < size) {
    const auto count = ::recv(socket_, part.data(), std::min(part.size(), size - bytes.size()), 0);
    if (count == 0 || (count < 0 && errno == ECONNRESET)) break;
    if (count < 0) throw std::system_error(errno, std::generic_category(), "no answer");
    bytes.append(part.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

bool raw_client::is_waiting() const {
  pollfd watched{.fd = socket_, .events = POLLIN, .revents = 0};
  return ::poll(&watched, 1, 0) == 0;
}

}  // namespace millrace::test
