// The constructors and overloads, which the erased interface of layers.hpp cannot reach.

#include "beast/layers.hpp"
#include "support/asio_harness.hpp"

#include <millrace/beast.hpp>

#include <array>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core.hpp>
#include <vector>

namespace millrace::test {
namespace {

static_assert(boost::beast::is_sync_stream<tcp_stream>::value);
static_assert(boost::beast::is_async_stream<tcp_stream>::value);
static_assert(std::same_as<boost::beast::lowest_layer_type<asio::ssl::stream<tcp_stream>>, tcp_stream>);

template <class Stream>
class StreamMembers : public testing::Test {
 protected:
  static bool is_listening(const error_code& /*last*/, const tcp::endpoint& next) { return next.port() != 0; }

  asio::io_context io;
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  /// The conditions skip the first.
  std::vector<tcp::endpoint> peers{{asio::ip::address_v4::loopback(), 0}, acceptor.local_endpoint()};
  std::vector<tcp::endpoint> listening{peers[1]};
  Stream stream{io};
};

using both_streams = testing::Types<boost::beast::tcp_stream, tcp_stream>;
TYPED_TEST_SUITE(StreamMembers, both_streams, );

TYPED_TEST(StreamMembers, EveryBlockingConnectWorks) {
  auto& client = this->stream;
  const auto& all = this->peers;
  const auto condition = &TestFixture::is_listening;
  error_code error;
  client.connect(all[1]);
  client.close();
  client.connect(all[1], error);
  EXPECT_EQ(error, success);
  EXPECT_EQ(client.connect(this->listening), all[1]);
  EXPECT_EQ(client.connect(this->listening, error), all[1]);
  EXPECT_EQ(client.connect(all, condition), all[1]);
  EXPECT_EQ(client.connect(all, condition, error), all[1]);
  EXPECT_EQ(client.connect(all.begin() + 1, all.end()), all.begin() + 1);
  EXPECT_EQ(client.connect(all.begin(), all.end(), condition), all.begin() + 1);
  EXPECT_EQ(client.connect(all.begin(), all.end(), condition, error), all.begin() + 1);
  EXPECT_EQ(client.connect(all.end(), all.end(), error), all.end());
  EXPECT_EQ(error, asio::error::not_found);
}

TYPED_TEST(StreamMembers, EveryAsynchronousConnectWorks) {
  auto& client = this->stream;
  const auto& all = this->peers;
  const auto condition = &TestFixture::is_listening;
  std::vector<tcp::endpoint> reached;
  const auto by_value = [&](error_code /*error*/, const tcp::endpoint& peer) { reached.push_back(peer); };
  const auto by_position = [&](error_code /*error*/, std::vector<tcp::endpoint>::const_iterator peer) {
    if (peer != all.end()) reached.push_back(*peer);
  };
  client.expires_after(1h);
  client.async_connect(this->listening, by_value);
  run(this->io);
  client.async_connect(all, condition, by_value);
  run(this->io);
  client.async_connect(all.begin() + 1, all.end(), by_position);
  run(this->io);
  client.async_connect(all.begin(), all.end(), condition, by_position);
  run(this->io);
  EXPECT_EQ(reached, std::vector(4, all[1]));
}

TYPED_TEST(StreamMembers, BlockingCallsIgnoreTheDeadline) {
  this->stream.connect(this->peers[1]);
  TypeParam server(this->acceptor.accept());
  this->stream.expires_after(-1s);
  server.expires_after(-1s);
  error_code error;
  std::array<char, 1> byte{};
  EXPECT_EQ(this->stream.write_some(asio::buffer("a", 1)), 1U);
  EXPECT_EQ(this->stream.write_some(asio::buffer("b", 1), error), 1U);
  EXPECT_EQ(server.read_some(asio::buffer(byte)), 1U);
  EXPECT_EQ(server.read_some(asio::buffer(byte), error), 1U);
  EXPECT_EQ(byte[0], 'b');

  this->stream.close();
  using boost::beast::websocket::teardown;
  teardown(boost::beast::role_type::server, server, error);
  EXPECT_FALSE(server.socket().is_open());
}

TYPED_TEST(StreamMembers, AMoveTakesTheSocketAndTheDeadline) {
  this->stream.connect(this->peers[1]);
  this->stream.expires_after(1ms);
  TypeParam moved(std::move(this->stream));
  EXPECT_FALSE(this->stream.socket().is_open());
  EXPECT_EQ(this->stream.get_executor(), moved.get_executor());

  std::array<char, 1> byte{};
  error_code error;
  moved.async_read_some(asio::buffer(byte),
                        asio::deferred)([&](error_code code, std::size_t) { error = code; });
  run(this->io);
  EXPECT_EQ(error, boost::beast::error::timeout);
}

TEST(TcpStream, RebindsToAnExecutorWithADefaultToken) {
  asio::io_context io;
  socket_pair ends(io.get_executor(), io.get_executor());
  auto stream = asio::use_awaitable_t<>::as_default_on(tcp_stream(std::move(ends.ours)));
  ends.theirs.send(asio::buffer("x", 1));
  std::array<char, 1> byte{};
  stream.expires_after(std::chrono::hours::max());
  run(io, [&]() -> asio::awaitable<void> { co_await stream.async_read_some(asio::buffer(byte)); });
  EXPECT_EQ(byte[0], 'x');
}

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
TEST(TcpStream, TimesOutOnAStrandOfTheNetworkingTs) {
  asio::io_context io;
  socket_pair ends(io.get_executor(), io.get_executor());
  tcp_stream stream(std::move(ends.ours));
  std::array<char, 1> byte{};
  error_code error;
  stream.expires_after(5ms);
  stream.async_read_some(
      asio::buffer(byte),
      asio::bind_executor(asio::io_context::strand(io), [&](error_code code, std::size_t) { error = code; }));
  run(io);
  EXPECT_EQ(error, boost::beast::error::timeout);
}
#endif

TEST(TcpStream, ALateReadFailsEvenIfDataIsReady) {
  asio::io_context io;
  socket_pair ends(io.get_executor(), io.get_executor());
  ends.theirs.send(asio::buffer("x", 1));
  ends.ours.wait(tcp::socket::wait_read);
  const auto stream = make_stream({maker::millrace, layer::plain}, std::move(ends.ours));
  std::array<char, 1> byte{};
  error_code error;
  stream->expires_after(0s);
  stream->read(asio::buffer(byte), {[&](error_code code, std::size_t) { error = code; }, io.get_executor()});
  run(io);
  EXPECT_EQ(error, boost::beast::error::timeout);
  EXPECT_EQ(byte[0], 0);
}

}  // namespace
}  // namespace millrace::test
