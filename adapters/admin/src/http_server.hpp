#pragma once

#include "message.hpp"

#include <millrace/admin.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace millrace::admin_detail {

/// Whether `address` can be reached only from this machine. Throws `std::invalid_argument` if it is not an
/// address.
bool is_loopback(const std::string& address);

/// HTTP/1.1 within limits, on one thread of its own. It knows nothing of pools.
class http_server {
 public:
  /// Runs on the server's thread, and may throw a `refusal`.
  using handler = std::function<response(const request&)>;

  /// Listens, but answers nobody before `start()`.
  http_server(const std::string& address, std::uint16_t port, const admin_limits& limits);
  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;
  ~http_server();

  void start(handler answer);

  /// Returns when the handler is not running and never will again. To be called before the destructor.
  void stop();

  [[nodiscard]] std::uint16_t port() const noexcept;

  /// The address and port, as in a URL.
  [[nodiscard]] const std::string& authority() const noexcept;

 private:
  class listener;
  std::unique_ptr<listener> listener_;
};

}  // namespace millrace::admin_detail
