// Millrace's stream on a pool.

#include "beast/layers.hpp"
#include "support/asio_harness.hpp"

#include <millrace/beast.hpp>

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/beast/core/error.hpp>
#include <list>
#include <tuple>

namespace millrace::test {
namespace {

/// A stream on `executor`, whose peer the test holds.
struct connection {
  explicit connection(const asio::any_io_executor& executor) : ends(executor, peer_context.get_executor()) {}

  void read(const asio::any_io_executor& executor, const probe& ended) {
    stream.async_read_some(
        asio::buffer(byte),
        erased_handler{[ended](error_code error, std::size_t) { ended(error); }, executor});
  }
  void peer_sends() { ends.theirs.send(asio::buffer("x", 1)); }

  asio::io_context peer_context;
  socket_pair ends;
  tcp_stream stream{std::move(ends.ours)};
  std::array<char, 1> byte{};
};

/// Tells `reading` once its read is pending.
asio::awaitable<void> read_for_an_hour(connection& link, probe reading) {
  const asio::any_io_executor strand = co_await asio::this_coro::executor;
  asio::post(strand, [reading] { reading(success); });
  link.stream.expires_after(1h);
  co_await link.stream.async_read_some(asio::buffer(link.byte), asio::use_awaitable);
}

TEST(StreamOnAPool, TimesOutWhileTheOnlyWorkerWaitsForIt) {
  thread_pool_executor pool({.core_threads = 1});
  connection link(pool.get_executor());
  auto outcome = pool.submit([&] {
    link.stream.expires_after(20ms);
    return error_thrown_by(
        [&] { link.stream.async_read_some(asio::buffer(link.byte), asio::use_future).get(); });
  });
  EXPECT_EQ(outcome.get(), boost::beast::error::timeout);
}

TEST(StreamOnAPool, AFullPoolRejectsNoTimeout) {
  full_pool full;
  connection link(asio::make_strand(full.pool));
  const probe ended;
  link.stream.expires_after(20ms);
  link.read(link.stream.get_executor(), ended);
  EXPECT_TRUE(eventually([&] { return full.pool.stats().pending_handlers != 0; }));
  full.drain();
  EXPECT_EQ(ended.result().code, boost::beast::error::timeout);
}

TEST(StreamOnAPool, CancellingACoroutineTaskEndsItsReadAndItsTimer) {
  thread_pool_executor pool({.core_threads = 2});
  std::ignore = pool.get_io_context();  // Now the pool would wait for the timer.
  connection link(pool.get_executor());
  const probe reading;
  auto outcome = pool.submit([&] { return read_for_an_hour(link, reading); });
  ASSERT_EQ(reading.result().code, success);
  outcome.cancel();
  EXPECT_TRUE(error_of(outcome).failed());
  pool.join();
  EXPECT_TRUE(link.stream.socket().is_open());
}

TEST(StreamOnAPool, ShutdownWaitsForAPendingReadAndNotForItsDeadline) {
  thread_pool_executor pool({.core_threads = 2});
  std::ignore = pool.get_io_context();
  connection link(asio::make_strand(pool));
  const probe ended;
  link.stream.expires_after(1h);
  link.read(link.stream.get_executor(), ended);
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(10ms));
  link.peer_sends();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(ended.result().code, success);
}

TEST(StreamOnAPool, AReadTimesOutDuringShutdown) {
  thread_pool_executor pool({.core_threads = 2});
  connection link(asio::make_strand(pool));
  const probe ended;
  link.stream.expires_after(20ms);
  link.read(link.stream.get_executor(), ended);
  pool.join();
  EXPECT_EQ(ended.result().code, boost::beast::error::timeout);
}

TEST(StreamOnAPool, StopUnwindsACoroutineTaskThatReads) {
  thread_pool_executor pool({.core_threads = 2});
  connection link(pool.get_executor());
  const probe reading;
  auto outcome = pool.submit([&] { return read_for_an_hour(link, reading); });
  ASSERT_EQ(reading.result().code, success);
  pool.stop();
  pool.join();
  EXPECT_TRUE(error_of(outcome).failed());
}

TEST(StreamOnAPool, AStoppedPoolDestroysAStreamThatItsReadOwns) {
  std::weak_ptr<connection> watched;
  {
    thread_pool_executor pool({.core_threads = 2});
    const auto link = std::make_shared<connection>(asio::make_strand(pool));
    watched = link;
    link->stream.expires_after(1h);
    link->stream.async_read_some(
        asio::buffer(link->byte),
        erased_handler{[link](error_code, std::size_t) { must_not_run(); }, link->stream.get_executor()});
    pool.stop();
  }
  EXPECT_TRUE(watched.expired());
}

TEST(StreamOnAPool, KeepsNothingOfAFinishedOperationsExecutor) {
  asio::io_context io, other;
  connection link(io.get_executor());
  const probe first, second;
  link.stream.expires_after(1h);
  const auto read_again = [&](error_code error, std::size_t /*bytes*/) {
    link.read(io.get_executor(), second);
    first(error);
  };
  link.stream.async_read_some(asio::buffer(link.byte), erased_handler{read_again, other.get_executor()});
  link.peer_sends();
  io.run_one();
  run(other);  // It would not run out of work if the timer, which is still set, tracked it.
  EXPECT_EQ(first.result().code, success);
  link.stream.close();
  run(io);
  EXPECT_EQ(second.result().code, asio::error::operation_aborted);
}

/// Sends bytes to itself through the peer, under limits so short that the timer keeps ringing, until one
/// passes.
struct hurried_connection : connection {
  hurried_connection(const asio::any_io_executor& sockets, asio::any_io_executor chosen)
      : connection(sockets), handlers(std::move(chosen)) {}

  void step(std::chrono::microseconds limit) {
    if (limit > 0us) peer_sends();
    stream.expires_after(limit);
    const auto next = [this, limit](error_code error, std::size_t /*bytes*/) {
      EXPECT_EQ(stream.socket().is_open(), !error);
      if (error) return ended(error);
      step(++steps < 200 ? limit : limit - 5us);
    };
    stream.async_read_some(asio::buffer(byte), erased_handler{next, handlers});
  }

  asio::any_io_executor handlers;
  int steps = 0;
  probe ended;
};

// ThreadSanitizer is the main judge of this one.
TEST(StreamOnAPool, TheTimerRacesWithNoHandlerWithOrWithoutAStrand) {
  thread_pool_executor pool({.core_threads = 3});
  const asio::any_io_executor bare = pool.get_executor();
  for (int round = 0; round < 20; ++round) {
    std::list<hurried_connection> links;
    links.emplace_back(bare, bare);
    links.emplace_back(bare, asio::make_strand(pool));
    for (hurried_connection& link : links) {
      asio::post(link.handlers, [&link, round] { link.step(50us * (round + 1)); });
    }
    for (const hurried_connection& link : links)
      EXPECT_EQ(link.ended.result().code, boost::beast::error::timeout);
  }
}

}  // namespace
}  // namespace millrace::test
