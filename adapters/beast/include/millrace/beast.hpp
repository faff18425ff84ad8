#pragma once

#include <millrace/detail/timed_operation.hpp>
#include <millrace/detail/timed_socket.hpp>
#include <millrace/duration.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/beast/core/stream_traits.hpp>
#include <boost/beast/websocket/teardown.hpp>
#include <boost/system/error_code.hpp>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace millrace {

namespace detail {

template <class T>
concept mutable_buffers = asio::is_mutable_buffer_sequence<T>::value;

template <class T>
concept const_buffers = asio::is_const_buffer_sequence<T>::value;

template <class T>
concept endpoint_sequence = static_cast<bool>(asio::is_endpoint_sequence<T>::value);

template <class T>
concept endpoint_iterator =
    requires(T position) { requires std::convertible_to<decltype(*position), asio::ip::tcp::endpoint>; };

template <class T>
concept connect_condition = std::is_invocable_r_v<bool, std::decay_t<T>&, const boost::system::error_code&,
                                                  const asio::ip::tcp::endpoint&>;

template <class T>
concept connect_token = !connect_condition<T>;

}  // namespace detail

/// A TCP socket with timeouts, which has the members of `beast::basic_stream` but for its rate policy. It
/// stores each deadline, and sets a timer only when that timer would otherwise ring too late.
///
/// Not thread-safe. One read and one write may be pending at a time, on one strand, implicit or explicit.
template <class Executor>
class basic_tcp_stream {
  using error_code = boost::system::error_code;
  using operation = detail::socket_operation;
  using default_token = boost::asio::default_completion_token_t<Executor>;

 public:
  /// The types that Asio and Beast expect of a stream. The lowest layer is the plain socket.
  using executor_type = Executor;
  using protocol_type = boost::asio::ip::tcp;
  using endpoint_type = protocol_type::endpoint;
  using socket_type = boost::asio::basic_stream_socket<protocol_type, Executor>;
  using lowest_layer_type = socket_type;

  /// Lets a completion token, as in `use_awaitable.as_default_on()`, change the executor's type.
  template <class Other>
  struct rebind_executor {
    /// The same stream on an executor of type `Other`.
    using other = basic_tcp_stream<Other>;
  };

  /// Takes the arguments of any constructor of the socket. Throws as that does.
  template <class... Args>
    requires std::constructible_from<socket_type, Args...>
  explicit basic_tcp_stream(Args&&... args)
      : state_(std::make_shared<state>(std::in_place, std::forward<Args>(args)...)) {}

  /// Takes the socket alone, without its deadlines.
  template <std::convertible_to<Executor> Other>
  explicit basic_tcp_stream(basic_tcp_stream<Other>&& other) : basic_tcp_stream(other.release_socket()) {}

  /// Leaves `other` as if it were new, on the same executor.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that takes an allocation.
  basic_tcp_stream(basic_tcp_stream&& other) : basic_tcp_stream(other.get_executor()) {
    state_.swap(other.state_);
  }
  basic_tcp_stream& operator=(basic_tcp_stream&&) = delete;

  /// Closes the socket. Pending operations complete with `operation_aborted`.
  ~basic_tcp_stream() { close(); }

  /// The socket's executor, on which handlers that have none of their own run.
  [[nodiscard]] executor_type get_executor() const noexcept { return state_->socket.get_executor(); }
  /// The underlying socket. Operations that are started on it directly have no deadline.
  [[nodiscard]] socket_type& socket() noexcept { return state_->socket; }
  [[nodiscard]] const socket_type& socket() const noexcept { return state_->socket; }
  [[nodiscard]] socket_type& lowest_layer() noexcept { return state_->socket; }
  [[nodiscard]] const socket_type& lowest_layer() const noexcept { return state_->socket; }

  /// Cancels pending operations, and gives up the socket.
  socket_type release_socket() { return state_->release(); }
  /// Makes pending operations complete with `operation_aborted`. Ignores the socket's errors.
  void cancel() { state_->cancel(); }
  /// As `cancel()`, and closes the socket.
  void close() { state_->close(); }

  /// Sets the deadline of the asynchronous operations that follow. A direction in which one is pending keeps
  /// its own. At the deadline the socket is closed, and the operation fails with `beast::error::timeout`.
  void expires_at(time_point deadline) { state_->expire_at(deadline); }
  void expires_after(any_duration limit) {
    expires_at(detail::after(time_point::clock::now(), limit.checked("limit")));
  }
  void expires_never() { expires_at(detail::never); }

  /// Blocks until connected, with no deadline. The forms without `error` throw `boost::system::system_error`.
  void connect(const endpoint_type& peer) { socket().connect(peer); }
  void connect(const endpoint_type& peer, error_code& error) {
    static_cast<void>(socket().connect(peer, error));
  }

  /// Takes the arguments of `asio::connect` that follow the socket, and fails as that does. Has no deadline.
  template <class Peers, class... Args>
    requires detail::endpoint_sequence<Peers> || detail::endpoint_iterator<std::decay_t<const Peers>>
  auto connect(const Peers& peers, Args&&... args) {
    return boost::asio::connect(socket(), peers, std::forward<Args>(args)...);
  }

  /// These block, with no deadline, and return how many bytes were transferred. The forms without `error`
  /// throw `boost::system::system_error`.
  template <detail::mutable_buffers Buffers>
  std::size_t read_some(const Buffers& buffers) {
    return socket().read_some(buffers);
  }
  template <detail::mutable_buffers Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    return socket().read_some(buffers, error);
  }
  template <detail::const_buffers Buffers>
  std::size_t write_some(const Buffers& buffers) {
    return socket().write_some(buffers);
  }
  template <detail::const_buffers Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    return socket().write_some(buffers, error);
  }

  /// Completes with `void(error_code)`: the socket's error, or `beast::error::timeout` at the deadline.
  template <class Token = default_token>
  auto async_connect(const endpoint_type& peer, Token&& token = {}) {
    return initiate<Token>(token, operation::connect, [peer](socket_type& target, auto&& handler) {
      target.async_connect(peer, std::forward<decltype(handler)>(handler));
    });
  }

  /// These try each endpoint in turn under one deadline, as `asio::async_connect` does, and complete with the
  /// error and the endpoint or iterator that connected.
  template <detail::endpoint_sequence Peers, detail::connect_token Token = default_token>
  auto async_connect(const Peers& peers, Token&& token = {}) {
    return connect_to_any<Token, endpoint_type>(token, peers);
  }
  template <detail::endpoint_sequence Peers, detail::connect_condition Condition, class Token = default_token>
  auto async_connect(const Peers& peers, Condition condition, Token&& token = {}) {
    return connect_to_any<Token, endpoint_type>(token, peers, std::move(condition));
  }
  template <detail::endpoint_iterator Iterator, detail::connect_token Token = default_token>
  auto async_connect(Iterator begin, Iterator end, Token&& token = {}) {
    return connect_to_any<Token, Iterator>(token, begin, end);
  }
  template <detail::endpoint_iterator Iterator, detail::connect_condition Condition,
            class Token = default_token>
  auto async_connect(Iterator begin, Iterator end, Condition condition, Token&& token = {}) {
    return connect_to_any<Token, Iterator>(token, begin, end, std::move(condition));
  }

  /// Completes with `void(error_code, std::size_t)`. Fails as the socket does, or with
  /// `beast::error::timeout`.
  template <detail::mutable_buffers Buffers, class Token = default_token>
  auto async_read_some(const Buffers& buffers, Token&& token = {}) {
    const operation kind = boost::asio::buffer_size(buffers) == 0 ? operation::empty_read : operation::read;
    return initiate<Token, std::size_t>(token, kind, [buffers](socket_type& from, auto&& handler) {
      from.async_read_some(buffers, std::forward<decltype(handler)>(handler));
    });
  }

  /// Completes and fails as `async_read_some()` does. It may write only part of `buffers`.
  template <detail::const_buffers Buffers, class Token = default_token>
  auto async_write_some(const Buffers& buffers, Token&& token = {}) {
    return initiate<Token, std::size_t>(token, operation::write, [buffers](socket_type& to, auto&& handler) {
      to.async_write_some(buffers, std::forward<decltype(handler)>(handler));
    });
  }

  // Beast finds these three by argument-dependent lookup.

  friend void beast_close_socket(basic_tcp_stream& stream) { stream.close(); }

  friend void teardown(boost::beast::role_type role, basic_tcp_stream& stream, error_code& error) {
    boost::beast::websocket::teardown(role, stream.socket(), error);
  }

  template <class Handler>
  friend void async_teardown(boost::beast::role_type role, basic_tcp_stream& stream, Handler&& handler) {
    boost::beast::websocket::async_teardown(role, stream.socket(), std::forward<Handler>(handler));
  }

 private:
  using state = detail::timed_socket<socket_type>;

  template <class Token, class... Results, class Start>
  auto initiate(std::remove_reference_t<Token>& token, operation kind, Start start) {
    return boost::asio::async_initiate<Token, void(error_code, Results...)>(
        detail::initiate_timed<socket_type>{&state_}, token, kind, std::move(start));
  }

  template <class Token, class Result, class... Args>
  auto connect_to_any(std::remove_reference_t<Token>& token, Args... args) {
    return initiate<Token, Result>(
        token, operation::connect, [... kept = std::move(args)](socket_type& target, auto&& handler) {
          boost::asio::async_connect(target, kept..., std::forward<decltype(handler)>(handler));
        });
  }

  std::shared_ptr<state> state_;
};

/// Takes the place of `beast::tcp_stream`.
using tcp_stream = basic_tcp_stream<boost::asio::any_io_executor>;

}  // namespace millrace
