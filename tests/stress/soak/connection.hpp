#pragma once

#include "stress/soak/busy_scope.hpp"
#include "stress/soak/ledger.hpp"
#include "stress/soak/plan.hpp"

#include <millrace/thread_pool_executor.hpp>

#include <sys/socket.h>
#include <algorithm>
#include <array>
#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

namespace millrace::stress {

/// Two sockets on the pool. One sends a known sequence of bytes, with pauses on a timer, and the other checks
/// it. Only the handlers own it. No operation is composed and none has a strand, so each is one handler to
/// the pool, and only the pool orders one completion before the next.
class connection : public std::enable_shared_from_this<connection> {
  using error_code = boost::system::error_code;
  using socket = boost::asio::local::stream_protocol::socket;

 public:
  connection(thread_pool_executor& pool, const plan& script, ledger& book, std::size_t index)
      : script_(script),
        book_(book),
        executor_(pool.get_executor()),
        roll_(script.seed, script.producers + 1 + index),
        sender_(pool),
        receiver_(pool),
        pause_(pool),
        long_wait_(pool, std::chrono::hours(1)) {
    boost::asio::local::connect_pair(sender_, receiver_);
    sender_.set_option(socket::send_buffer_size(1));  // The system's least, so that some writes have to wait.
    book_.open_connections.add();
  }
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  /// What no handler received must be in the buffer of a read that was dropped, or still in the socket.
  ~connection() {
    book_.require(script_.end != ending::join || (at_end_ && received_ == sent_),
                  "a connection was cut short");
    take(static_cast<std::size_t>(std::ranges::find(incoming_, 0) - incoming_.begin()));
    while (const std::size_t size = read_what_is_left()) take(size);
    book_.require(received_ >= sent_ && received_ <= sent_ + being_sent_, "bytes were lost or invented");
    book_.open_connections.subtract();
  }

  void start() {
    long_wait_.async_wait(handler(*this, &connection::on_long_wait));
    read();
    write();
  }

  /// On the thread that called `start()`.
  void end() {
    ending_.set(true);
    book_.require(long_wait_.cancel() == 1, "a timer's wait was no longer pending");
  }

 private:
  using step = void (connection::*)(error_code, std::size_t);

  /// The handler of one operation, which enters its fate in the ledger.
  class handler {
   public:
    handler(connection& owner, step next)
        : owner_(owner.shared_from_this()), book_(&owner.book_), next_(next) {
      book_->io_started.add();
    }
    handler(handler&&) noexcept = default;
    ~handler() {
      if (owner_) book_->io_dropped.add();
    }

    void operator()(error_code code, std::size_t size = 0) {
      const std::shared_ptr<connection> owner = std::exchange(owner_, nullptr);
      if (!owner) return book_->fault("an I/O handler was called twice");
      book_->io_completed.add();
      book_->require(owner->executor_.running_in_this_thread(), "an I/O handler ran outside the pool");
      const busy_scope busy(*book_, owner->script_.max_threads, true);
      (*owner.*next_)(code, size);
    }

   private:
    std::shared_ptr<connection> owner_;
    ledger* book_;
    step next_;
  };

  /// Never zero, which marks the unused part of a buffer. The period is prime, so no chunk is a multiple of
  /// it.
  static std::uint8_t byte_at(std::uint64_t position) {
    return static_cast<std::uint8_t>(1 + (position % 251));
  }

  bool succeeded(error_code code) {
    if (code) book_.fault("an I/O operation failed: " + code.message());
    return !code;
  }

  void write() {
    if (ending_) return sender_.shutdown(socket::shutdown_send);
    being_sent_ = roll_.among({1, 1, 100, outgoing_.size()});
    for (std::size_t index = 0; index < being_sent_; ++index) outgoing_[index] = byte_at(sent_ + index);
    sender_.async_write_some(boost::asio::buffer(outgoing_, being_sent_),
                             handler(*this, &connection::on_written));
  }

  void on_written(error_code code, std::size_t size) {
    sent_ += size;
    being_sent_ = 0;
    if (!succeeded(code)) return;
    if (!roll_.one_in(3)) return write();
    // Often longer than the keep-alive of a round whose workers retire.
    pause_.expires_after(std::chrono::microseconds(roll_.below(1000)));
    pause_.async_wait(handler(*this, &connection::on_paused));
  }

  void on_paused(error_code code, std::size_t /*unused*/) {
    book_.require(std::chrono::steady_clock::now() >= pause_.expiry(), "a timer fired early");
    if (succeeded(code)) write();
  }

  void on_long_wait(error_code code, std::size_t /*unused*/) {
    book_.require(code == boost::asio::error::operation_aborted, "a cancelled wait was not aborted");
  }

  void read() {
    receiver_.async_read_some(boost::asio::buffer(incoming_), handler(*this, &connection::on_read));
  }

  void on_read(error_code code, std::size_t size) {
    take(size);
    at_end_ = code == boost::asio::error::eof;
    if (!at_end_ && succeeded(code)) read();
  }

  void take(std::size_t size) {
    bool in_order = true;
    for (std::uint8_t& byte : std::span(incoming_).first(size)) {
      if (std::exchange(byte, 0) != byte_at(received_++)) in_order = false;
    }
    book_.require(in_order, "a byte was lost, repeated or out of order");
    book_.bytes_received.add(size);
  }

  // Not through Asio, whose services may have been shut down.
  std::size_t read_what_is_left() {
    const auto size = ::recv(receiver_.native_handle(), incoming_.data(), incoming_.size(), MSG_DONTWAIT);
    return size > 0 ? static_cast<std::size_t>(size) : 0;
  }

  const plan& script_;
  ledger& book_;
  thread_pool_executor::executor_type executor_;
  relaxed<bool> ending_;
  dice roll_;
  socket sender_, receiver_;
  boost::asio::steady_timer pause_, long_wait_;

  std::array<std::uint8_t, 6000> outgoing_{};
  std::uint64_t sent_ = 0;
  std::size_t being_sent_ = 0;  ///< The most that a write whose handler is dropped can have sent.

  std::array<std::uint8_t, 2000> incoming_{};
  std::uint64_t received_ = 0;
  bool at_end_ = false;
};

}  // namespace millrace::stress
