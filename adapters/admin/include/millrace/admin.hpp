#pragma once

#include <millrace/detail/limiter_base.hpp>
#include <millrace/options.hpp>
#include <millrace/pool_control.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace millrace {

/// A reconfiguration that the server has made.
struct admin_change {
  std::string client{};           ///< The address and port that asked.
  pool_config before{}, after{};  ///< The pool's settings on either side of the change.
};

/// One line for a log: the pool, the client, and each setting that changed. Thread-safe.
std::string to_string(const admin_change& change);

/// What one client may use of the server. Each must be positive. A size may be up to 1 MiB, and the timeout
/// up to 24 hours.
struct admin_limits {
  std::size_t header_bytes = 8192;  ///< The request line and the fields. More gets 431.
  std::size_t body_bytes = 4096;    ///< More gets 413.
  std::size_t connections = 64;     ///< One more closes the one that has gone longest without an answer.
  /// How long a client may take over a whole request, idle time included, and again over the answer.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
};

/// Where an `admin_server` listens, and whom it answers.
struct admin_options {
  std::string address = "127.0.0.1";  ///< An IPv4 or IPv6 address. Any but loopback needs a `token`.
  std::uint16_t port = 0;             ///< 0 picks a free one.
  /// If set, requests need `Authorization: Bearer <token>`. If not, their `Host` and `Origin` must be the
  /// server's own.
  std::string token{};
  /// Runs on the server's thread after each change and before its answer, one call at a time, so it should
  /// not block. It may add and remove pools. If it throws, the change stands and is reported on stderr.
  std::function<void(const admin_change&)> on_change{};
  admin_limits limits{};  ///< Protects the server from slow or oversized requests.
};

/// Serves metrics, settings, dumps and a live page over HTTP. It has a thread of its own, so it answers when
/// the pools do not. Thread-safe, but for the destructor.
class admin_server {
 public:
  /// Listens before it returns. A bad option throws `std::invalid_argument` naming it; a failure to listen
  /// throws `boost::system::system_error` naming the address.
  explicit admin_server(admin_options options = {});
  // Volatile, so that `{}` cannot bind to it and `admin_server admin({})` has one meaning.
  admin_server(const volatile admin_server&) = delete;
  admin_server& operator=(const admin_server&) = delete;

  /// Closes every connection and joins the thread. Not to be called from `on_change`.
  ~admin_server();

  /// Serves `pool` under its name until it is removed or destroyed. Throws `std::invalid_argument` if a pool
  /// of that name is being served.
  void add(const weak_pool& pool);

  /// Stops serving a pool. False if none of that name is being served.
  bool remove(std::string_view name);

  /// The same two for a `limiter`, which may have the name of a pool.
  void add(const detail::limiter_base& source);
  bool remove_limiter(std::string_view name);

  /// The port that it listens on, which the system chose if `admin_options::port` was 0.
  [[nodiscard]] std::uint16_t port() const noexcept;

  /// The page's address, such as "http://127.0.0.1:9100/".
  [[nodiscard]] std::string url() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace millrace
