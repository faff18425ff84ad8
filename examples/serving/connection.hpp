#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstddef>
#include <string_view>
#include <utility>

namespace serving {

namespace asio = boost::asio;
using boost::system::error_code;

/// A client's socket, with a bounded input buffer and a deadline. For the I/O thread alone.
class connection
    : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  using clock = std::chrono::steady_clock;
  /// The connections for whose clients the server is waiting, quietest first.
  using waiting_line = boost::intrusive::list<connection, boost::intrusive::constant_time_size<false>>;

  /// What a client gets, once the server is stopping, to take its answer and again to close.
  static constexpr std::chrono::seconds closing_time{1};

  connection(asio::ip::tcp::socket socket, std::size_t input_limit, std::chrono::milliseconds idle_timeout,
             waiting_line& line);

  /// What has been received and not consumed.
  [[nodiscard]] std::string_view input() const noexcept;
  void consume(std::size_t bytes) noexcept { input_.consume(bytes); }

  /// Gives the client the idle timeout, from now, for all that `receive()` is about to wait for.
  void renew_deadline();

  /// Adds to `input()`, or fails with `eof`, `timed_out`, `no_buffer_space`, `shut_down` once the server is
  /// stopping, or the socket's error. May succeed having added nothing.
  asio::awaitable<error_code> receive();

  /// False if the client has gone, or has not taken it all within the idle timeout.
  asio::awaitable<bool> send(std::string_view bytes);

  /// Ends the output and discards input until the client closes. Closing with input unread would reset the
  /// connection, and the client could lose its last answer.
  asio::awaitable<void> finish();

  /// Completes when the client has gone, or on cancellation; what it sends meanwhile joins `input()`.
  ///
  /// The end of input looks the same whether the client has closed or only finished sending. So at that point
  /// this sends `first_byte`, which a closed client answers with a reset. The next `send()` must start with
  /// that byte, and leaves it out if it has gone ahead.
  asio::awaitable<void> wait_until_gone(char first_byte);

  /// While the server works for a client, its connection is never closed to make room.
  void set_served(bool served) noexcept;

  /// Interrupts `receive()`, and shortens every deadline to `closing_time`.
  void stop();
  [[nodiscard]] bool stopping() const noexcept { return stopping_; }

  void close() noexcept;

 private:
  template <class Operation>
  asio::awaitable<std::pair<error_code, std::size_t>> before_deadline(Operation transfer);
  asio::awaitable<error_code> read_more();
  [[nodiscard]] bool input_is_full() const noexcept { return input_.size() == input_.max_size(); }
  asio::mutable_buffer free_space() { return input_.prepare(input_.max_size() - input_.size()); }
  void note_read(error_code error, std::size_t bytes) noexcept;

  asio::ip::tcp::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer input_;
  std::chrono::milliseconds patience_;
  waiting_line& line_;
  std::size_t sent_ahead_ = 0;
  bool input_ended_ = false;  // Asio may wait for ever on a second read past the end.
  bool stopping_ = false;
};

}  // namespace serving
