#include <serving/connection.hpp>

#include <algorithm>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace serving {

using asio::ip::tcp;

connection::connection(tcp::socket socket, std::size_t input_limit, std::chrono::milliseconds idle_timeout,
                       waiting_line& line)
    : socket_(std::move(socket)),
      deadline_(socket_.get_executor()),
      input_(input_limit),
      patience_(idle_timeout),
      line_(line) {
  line_.push_back(*this);
  socket_.set_option(tcp::no_delay(true));
  socket_.non_blocking(true);
}

std::string_view connection::input() const noexcept {
  return {static_cast<const char*>(input_.data().data()), input_.size()};
}

void connection::renew_deadline() { deadline_.expires_after(patience_); }

// A transfer that is interrupted, by the deadline or by stop(), succeeds with no bytes. The caller's loop
// then looks again at why it waits, and no bytes are lost to a race with the timer.
template <class Operation>
asio::awaitable<std::pair<error_code, std::size_t>> connection::before_deadline(Operation transfer) {
  if (clock::now() >= deadline_.expiry())
    co_return std::pair(error_code(asio::error::timed_out), std::size_t{0});
  auto race =
      asio::experimental::make_parallel_group(std::move(transfer), deadline_.async_wait(asio::deferred));
  const auto outcome = co_await race.async_wait(asio::experimental::wait_for_one(), asio::use_awaitable);
  const auto& [order, error, bytes, timer_error] = outcome;
  if (bytes > 0 && is_linked()) set_served(false);  // It goes to the back of the line.
  co_return std::pair(error == asio::error::operation_aborted ? error_code() : error, bytes);
}

void connection::note_read(error_code error, std::size_t bytes) noexcept {
  input_.commit(bytes);
  if (error && error != asio::error::operation_aborted && error != asio::error::timed_out)
    input_ended_ = true;
}

asio::awaitable<error_code> connection::read_more() {
  if (input_ended_) co_return asio::error::eof;
  if (input_is_full()) co_return asio::error::no_buffer_space;
  auto read = socket_.async_read_some(free_space(), asio::deferred);
  const auto outcome = co_await before_deadline(std::move(read));
  note_read(outcome.first, outcome.second);
  co_return outcome.first;
}

asio::awaitable<error_code> connection::receive() {
  if (stopping_) co_return asio::error::shut_down;
  co_return co_await read_more();
}

asio::awaitable<bool> connection::send(std::string_view bytes) {
  bytes.remove_prefix(std::exchange(sent_ahead_, 0));
  renew_deadline();
  while (!bytes.empty()) {
    auto write = socket_.async_write_some(asio::buffer(bytes), asio::deferred);
    const auto outcome = co_await before_deadline(std::move(write));
    if (outcome.first) co_return false;
    bytes.remove_prefix(outcome.second);
  }
  co_return true;
}

asio::awaitable<void> connection::finish() {
  error_code error;
  (void)socket_.shutdown(tcp::socket::shutdown_send, error);
  renew_deadline();
  while (!error) {
    input_.clear();
    error = co_await read_more();
  }
}

asio::awaitable<void> connection::wait_until_gone(char first_byte) {
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  error_code error;
  while (!input_ended_ && !input_is_full()) {
    const std::size_t bytes =
        co_await socket_.async_read_some(free_space(), asio::redirect_error(asio::use_awaitable, error));
    note_read(error, bytes);
    if (state.cancelled() != asio::cancellation_type::none) co_return;
  }
  sent_ahead_ = socket_.write_some(asio::buffer(&first_byte, 1), error);
  // With the output full, earlier bytes are on their way and serve as well.
  if (error && error != asio::error::would_block) co_return;
  co_await socket_.async_wait(tcp::socket::wait_error, asio::redirect_error(asio::use_awaitable, error));
}

void connection::set_served(bool served) noexcept {
  unlink();
  if (!served && socket_.is_open()) line_.push_back(*this);
}

void connection::stop() {
  stopping_ = true;
  patience_ = std::min<std::chrono::milliseconds>(patience_, closing_time);
  renew_deadline();
}

void connection::close() noexcept {
  unlink();
  error_code ignored;
  (void)socket_.close(ignored);
}

}  // namespace serving
