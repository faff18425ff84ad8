// Timeouts, cancellation and closing, in which Millrace's stream must behave as Beast's does.

#include "beast/layers.hpp"
#include "support/asio_harness.hpp"

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/beast/websocket/error.hpp>
#include <optional>
#include <vector>

namespace millrace::test {
namespace {

const error_code timed_out_error = boost::beast::error::timeout;
const error_code aborted_error = asio::error::operation_aborted;

class StreamContract : public testing::TestWithParam<stream_kind> {
 protected:
  using outcome = std::optional<error_code>;

  void SetUp() override {
    socket_pair ends(io.get_executor(), io.get_executor());
    ends.ours.set_option(tcp::socket::send_buffer_size(4096));
    ends.theirs.set_option(tcp::socket::receive_buffer_size(65536));
    stream = make_stream(GetParam(), std::move(ends.ours));
    peer = make_stream(GetParam(), std::move(ends.theirs));
    stream->handshake(true, into(was_read));
    peer->handshake(false, into(was_written));
    run(io);
    ASSERT_EQ(was_read, success);
    ASSERT_EQ(was_written, success);
  }

  erased_handler into(outcome& result) {
    result.reset();
    return {[&result](error_code error, std::size_t /*bytes*/) { result = error; }, io.get_executor()};
  }

  /// A handler that expects success, and goes on at once.
  erased_handler then(std::function<void()> next) {
    return {[next = std::move(next)](error_code error, std::size_t /*bytes*/) {
              ASSERT_EQ(error, success);
              next();
            },
            io.get_executor()};
  }

  void read() { stream->read(asio::buffer(received), into(was_read)); }
  void write_too_much() {
    flood.resize(2 * 1024 * 1024);
    stream->write(asio::buffer(flood), into(was_written));
  }
  void peer_sends() {
    peer->write(asio::buffer("x", 1), then([] {}));
  }
  void run_past(time_point deadline, std::function<void()> next) {
    timer.expires_at(deadline + 10ms);
    timer.async_wait(then(std::move(next)));
    run(io);
  }

  /// Starts a read that succeeds, and calls `next` from its handler. Returns the read's deadline.
  time_point read_in_time(std::function<void()> next) {
    peer_sends();
    run(io);
    const time_point deadline = time_point::clock::now() + 300ms;
    stream->expires_at(deadline);
    stream->read(asio::buffer(received), then(std::move(next)));
    return deadline;
  }

  std::array<char, 1> received{};
  std::vector<char> flood;
  outcome was_read, was_written;
  asio::cancellation_signal signal;
  asio::io_context io;
  asio::steady_timer timer{io};
  std::unique_ptr<layered_stream> stream, peer;
};

TEST_P(StreamContract, ALateReadTimesOutAndClosesTheSocket) {
  const time_point deadline = time_point::clock::now() + 5ms;
  stream->expires_at(deadline);
  read();
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_GE(time_point::clock::now(), deadline);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, ALateWriteTimesOutAndAbortsARead) {
  read();
  stream->expires_after(100ms);
  write_too_much();
  run(io);
  // A WebSocket reports only the first failure that it hears of, which is the read's.
  EXPECT_EQ(was_written, GetParam().top == layer::websocket ? aborted_error : timed_out_error);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, APendingReadKeepsItsDeadline) {
  stream->expires_after(100ms);
  read();
  stream->expires_never();
  stream->expires_after(1h);
  write_too_much();
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_TRUE(was_written && was_written->failed());
  EXPECT_NE(was_written, timed_out_error);
}

TEST_P(StreamContract, AReadTimesOutAfterAWriteBesideItHasFinished) {
  stream->expires_after(5ms);
  read();
  stream->expires_after(1h);
  stream->write(asio::buffer("x", 1), into(was_written));
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_TRUE(was_written);
}

TEST_P(StreamContract, ADeadlineThatHasPassedFailsTheNextRead) {
  stream->expires_after(std::chrono::nanoseconds::min());
  read();
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, HugeLimitsNeverPass) {
  for (const auto limit : {std::chrono::nanoseconds::max(), std::chrono::nanoseconds(24h * 365 * 200)}) {
    stream->expires_after(limit);
    read();
    run_past(time_point::clock::now(), [&] { peer_sends(); });
    EXPECT_EQ(was_read, success);
  }
}

TEST_P(StreamContract, TheContextRunsOutOfWorkWhileTheStreamIsIdle) {
  stream->expires_after(1h);
  read();
  peer_sends();
  run(io);
  EXPECT_EQ(was_read, success);
  EXPECT_EQ(received[0], 'x');
  EXPECT_TRUE(stream->socket().is_open());
}

TEST_P(StreamContract, TheContextRunsOutOfWorkAfterAHandlerThrows) {
  stream->expires_after(1h);
  stream->read(asio::buffer(received), then([] { throw_error(); }));
  peer_sends();
  EXPECT_THROW(run(io), std::domain_error);
  EXPECT_NO_THROW(run(io));
}

TEST_P(StreamContract, ADeadlineThatPassesWhileIdleClosesNothing) {
  run_past(read_in_time([] {}), [] {});
  EXPECT_TRUE(stream->socket().is_open());
}

TEST_P(StreamContract, TheNextReadMayHaveAnEarlierDeadline) {
  stream->expires_after(1h);
  stream->read(asio::buffer(received), then([&] {
                 stream->expires_after(5ms);
                 read();
               }));
  peer_sends();
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
}

TEST_P(StreamContract, TheNextReadMayHaveALaterDeadline) {
  time_point later;
  later = 30ms + read_in_time([&] {
            stream->expires_at(later);
            read();
          });
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_GE(time_point::clock::now(), later);
}

TEST_P(StreamContract, TheNextReadMayHaveNoDeadline) {
  const time_point first = read_in_time([&] {
    stream->expires_never();
    read();
  });
  run_past(first, [&] { peer_sends(); });
  EXPECT_EQ(was_read, success);
}

TEST_P(StreamContract, OneDeadlineCoversSeveralReads) {
  read_in_time([&] { read(); });
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
}

TEST_P(StreamContract, CancelLeavesTheSocketOpen) {
  stream->expires_after(1h);
  read();
  asio::post(io, [&] { stream->cancel(); });
  run(io);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_TRUE(stream->socket().is_open());
}

TEST_P(StreamContract, ASignalCancelsOneOperation) {
  stream->expires_after(1h);
  erased_handler handler = into(was_read);
  handler.slot = signal.slot();
  stream->read(asio::buffer(received), handler);
  asio::post(io, [&] { signal.emit(asio::cancellation_type::terminal); });
  run(io);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_TRUE(stream->socket().is_open());
}

TEST_P(StreamContract, CloseAbortsARead) {
  stream->expires_after(1h);
  read();
  stream->close();
  run(io);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, BeastCanCloseTheSocket) {
  stream->expires_after(1h);
  read();
  stream->close_as_beast_does();
  run(io);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, ReleasingTheSocketAbortsAReadAndLeavesItOpen) {
  stream->expires_after(1h);
  read();
  const tcp::socket released = stream->release_socket();
  run(io);
  EXPECT_EQ(was_read, aborted_error);
  EXPECT_TRUE(released.is_open());
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(StreamContract, BothEndsCanSayGoodbye) {
  stream->expires_after(1h);
  peer->expires_after(1h);
  stream->say_goodbye(into(was_written));
  if (GetParam().top == layer::websocket) {
    peer->read(asio::buffer(received), into(was_read));
  } else {
    peer->say_goodbye(into(was_read));
  }
  run(io);
  EXPECT_EQ(was_written, success);
  EXPECT_EQ(was_read, GetParam().top == layer::websocket ? boost::beast::websocket::error::closed : success);
}

TEST_P(StreamContract, TheContextMayBeDestroyedWithAReadPending) {
  capture_watch watch;
  {
    asio::io_context doomed;
    socket_pair ends(doomed.get_executor(), io.get_executor());
    const std::shared_ptr<layered_stream> owned = make_stream(GetParam(), std::move(ends.ours));
    const erased_handler owner{[owned, held = watch.capture()](error_code, std::size_t) { must_not_run(); },
                               asio::make_strand(doomed)};
    owned->expires_after(1h);
    GetParam().top == layer::plain ? owned->read(asio::buffer(received), owner)
                                   : owned->handshake(true, owner);
    doomed.poll();
  }
  EXPECT_TRUE(watch.released());
}

INSTANTIATE_TEST_SUITE_P(
    , StreamContract,
    testing::Values(stream_kind{maker::beast, layer::plain}, stream_kind{maker::beast, layer::tls},
                    stream_kind{maker::beast, layer::websocket}, stream_kind{maker::millrace, layer::plain},
                    stream_kind{maker::millrace, layer::tls}, stream_kind{maker::millrace, layer::websocket}),
    testing::PrintToStringParamName());

/// What a layer above would hide or forbid.
class PlainStreamContract : public StreamContract {};

TEST_P(PlainStreamContract, DestructionAbortsWhatIsPending) {
  stream->expires_after(1h);
  read();
  stream.reset();
  run(io);
  EXPECT_EQ(was_read, aborted_error);
}

TEST_P(PlainStreamContract, AHandlerMayDestroyTheStream) {
  stream->expires_after(1h);
  stream->read(asio::buffer(received), then([&] { stream.reset(); }));
  peer_sends();
  run(io);
  EXPECT_EQ(stream, nullptr);
}

TEST_P(PlainStreamContract, AnEmptyReadFailsOnlyIfItIsLate) {
  stream->expires_after(1h);
  stream->read({}, into(was_read));
  run(io);
  EXPECT_EQ(was_read, success);

  stream->expires_after(-1s);
  stream->read({}, into(was_read));
  run(io);
  EXPECT_EQ(was_read, timed_out_error);
  EXPECT_FALSE(stream->socket().is_open());
}

TEST_P(PlainStreamContract, AnEmptyReadLeavesAPendingOneItsDeadline) {
  outcome empty;
  stream->expires_after(100ms);
  read();
  stream->read({}, into(empty));
  run(io);
  EXPECT_EQ(empty, success);
  EXPECT_EQ(was_read, timed_out_error);
}

TEST_P(PlainStreamContract, AnEmptyWriteLeavesAPendingOneItsDeadline) {
  outcome empty;
  stream->expires_after(100ms);
  write_too_much();
  stream->write({}, into(empty));
  run(io);
  EXPECT_EQ(empty, success);
  EXPECT_EQ(was_written, timed_out_error);
}

TEST_P(PlainStreamContract, ATimeoutClosesTheSocketOnTheHandlersExecutor) {
  asio::io_context other;
  erased_handler handler = into(was_read);
  handler.executor = other.get_executor();
  const time_point deadline = time_point::clock::now() + 300ms;
  stream->expires_at(deadline);
  stream->read(asio::buffer(received), handler);
  io.restart();
  io.run_until(deadline + 10ms);
  io.poll();
  EXPECT_TRUE(stream->socket().is_open());
  other.poll();
  EXPECT_FALSE(stream->socket().is_open());
  EXPECT_TRUE(eventually([&] {
    io.poll();
    other.poll();
    return was_read.has_value();
  }));
  EXPECT_EQ(was_read, timed_out_error);
}

TEST_P(PlainStreamContract, ConnectsAgainAfterATimeout) {
  stream->expires_after(1ms);
  read();
  run(io);
  ASSERT_EQ(was_read, timed_out_error);

  const tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  stream->expires_after(1h);
  stream->connect(acceptor.local_endpoint(), into(was_written));
  run(io);
  EXPECT_EQ(was_written, success);
  EXPECT_TRUE(stream->socket().is_open());
}

#ifdef __linux__
TEST_P(PlainStreamContract, ALateConnectTimesOut) {
  // Linux ignores a connection for which the backlog has no room.
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  acceptor.listen(0);
  tcp::socket first(io);
  first.connect(acceptor.local_endpoint());
  acceptor.wait(tcp::acceptor::wait_read);

  stream->close();
  stream->expires_after(5ms);
  stream->connect(acceptor.local_endpoint(), into(was_written));
  run(io);
  EXPECT_EQ(was_written, timed_out_error);
  EXPECT_FALSE(stream->socket().is_open());
}
#endif

INSTANTIATE_TEST_SUITE_P(, PlainStreamContract,
                         testing::Values(stream_kind{maker::beast, layer::plain},
                                         stream_kind{maker::millrace, layer::plain}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace millrace::test
