// The recipes for TLS and WebSocket in docs/guide/recipes.md.

#include "beast/layers.hpp"
#include "support/asio_harness.hpp"

#include <millrace/beast.hpp>

#include <openssl/evp.h>
#include <openssl/x509.h>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/websocket.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

namespace millrace::test::recipes {
namespace {

namespace beast = boost::beast;
namespace ssl = asio::ssl;
namespace websocket = beast::websocket;

std::string respond(const std::string& request) {
  if (request.starts_with("throw")) throw std::domain_error("the task failed");
  return "re: " + request;
}

asio::awaitable<void> serve_tls(millrace::thread_pool_executor& pool, tcp::socket socket, ssl::context& tls,
                                millrace::limiter& handshakes, std::chrono::milliseconds limit) {
  auto permit = co_await handshakes.async_acquire(1, limit, asio::use_awaitable);
  ssl::stream<millrace::tcp_stream> stream(std::move(socket), tls);
  stream.next_layer().expires_after(limit);
  co_await stream.async_handshake(ssl::stream_base::server, asio::use_awaitable);
  permit.reset();

  std::string input;
  stream.next_layer().expires_after(limit);
  const std::size_t size =
      co_await asio::async_read_until(stream, asio::dynamic_buffer(input, 4096), '\n', asio::use_awaitable);
  auto work = [line = input.substr(0, size)] { return respond(line); };
  std::string reply;
  try {
    reply = co_await pool.submit(std::move(work), asio::use_awaitable);
  } catch (const millrace::rejected_execution&) {
    reply = "busy\n";
  }
  stream.next_layer().expires_after(limit);
  co_await asio::async_write(stream, asio::buffer(reply), asio::use_awaitable);
  co_await stream.async_shutdown(asio::as_tuple(asio::use_awaitable));  // Many clients just hang up.
}

asio::awaitable<void> serve_websocket(millrace::thread_pool_executor& pool, tcp::socket socket,
                                      std::chrono::milliseconds limit) {
  websocket::stream<millrace::tcp_stream, false> stream(std::move(socket));  // No compression.
  stream.next_layer().expires_never();
  stream.set_option(websocket::stream_base::timeout{
      .handshake_timeout = limit, .idle_timeout = limit, .keep_alive_pings = true});
  stream.read_message_max(64 * 1024);
  co_await stream.async_accept(asio::use_awaitable);

  for (beast::flat_buffer input;; input.clear()) {
    co_await stream.async_read(input, asio::use_awaitable);  // Throws websocket::error::closed at the end.
    auto work = [message = beast::buffers_to_string(input.data())] { return respond(message); };
    std::string reply;
    try {
      reply = co_await pool.submit(std::move(work), asio::use_awaitable);
    } catch (const millrace::rejected_execution&) {
      reply = "busy";
    }
    stream.text(stream.got_text());
    co_await stream.async_write(asio::buffer(reply), asio::use_awaitable);
  }
}

ssl::context server_context() {
  ssl::context context(ssl::context::tls_server);
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::shared_ptr<X509> owned(X509_new(), X509_free);
  X509* const certificate = owned.get();
  X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  if (X509_set_pubkey(certificate, key.get()) != 1 || X509_sign(certificate, key.get(), nullptr) == 0 ||
      SSL_CTX_use_cert_and_key(context.native_handle(), certificate, key.get(), nullptr, 1) != 1) {
    throw std::runtime_error("OpenSSL could not make a certificate");
  }
  return context;
}

/// A server of one connection, and its client, which runs on the test's thread.
class recipe_test : public testing::Test {
 protected:
  ~recipe_test() override {
    client.reset();
    pool.join();
  }

  void start(layer top, std::chrono::milliseconds limit = patience) {
    const asio::any_io_executor strand = asio::make_strand(pool);
    socket_pair ends(strand, io.get_executor());
    client = make_stream({maker::millrace, top}, std::move(ends.theirs));
    asio::co_spawn(strand,
                   top == layer::tls ? serve_tls(pool, std::move(ends.ours), tls, handshakes, limit)
                                     : serve_websocket(pool, std::move(ends.ours), limit),
                   ended);
  }

  error_code handshake() {
    client->handshake(false, recorder());
    return finish();
  }

  void send(const std::string& text) {
    client->write(asio::buffer(text), recorder());
    EXPECT_EQ(finish(), success);
  }

  /// Empty if the connection has ended.
  std::string receive() {
    std::string text(64, ' ');
    client->read(asio::buffer(text), recorder());
    return finish() ? "" : text.substr(0, transferred_);
  }

  void say_goodbye() {
    client->say_goodbye(recorder());
    EXPECT_EQ(finish(), success);
  }

  ssl::context tls = server_context();
  limiter handshakes{{.capacity = 1}};
  asio::io_context io;
  thread_pool_executor pool{{.core_threads = 1, .queue_capacity = 1}};
  std::unique_ptr<layered_stream> client;
  probe ended;

 private:
  erased_handler recorder() {
    const auto record = [this](error_code error, std::size_t bytes) {
      outcome_ = error;
      transferred_ = bytes;
    };
    return {record, io.get_executor()};
  }

  error_code finish() {
    run(io);
    return std::exchange(outcome_, std::nullopt).value();
  }

  std::optional<error_code> outcome_;
  std::size_t transferred_ = 0;
  std::jthread runner_{[this] { pool.run(); }};  // Serves the connection while the worker is stuck.
};

using TlsRecipe = recipe_test;
using WebSocketRecipe = recipe_test;

TEST_F(TlsRecipe, AnswersALineAndHoldsNoPermitMeanwhile) {
  start(layer::tls);
  ASSERT_EQ(handshake(), success);
  EXPECT_TRUE(eventually([&] { return handshakes.stats().in_use == 0; }));
  send("one\nmore");
  EXPECT_EQ(receive(), "re: one\n");
  say_goodbye();
  EXPECT_EQ(ended.result().message, "");
}

TEST_F(TlsRecipe, AFullPoolShakesHandsAndSaysBusy) {
  const blocker stuck(pool);
  pool.execute([] {});
  start(layer::tls);
  ASSERT_EQ(handshake(), success);
  send("one\n");
  EXPECT_EQ(receive(), "busy\n");
}

TEST_F(TlsRecipe, ASilentClientTimesOutAndItsPermitGoesBack) {
  start(layer::tls, 20ms);
  EXPECT_EQ(ended.result().code, beast::error::timeout);
  EXPECT_EQ(handshakes.stats().in_use, 0U);
}

TEST_F(TlsRecipe, AHandshakeWaitsForAPermit) {
  limiter::permit taken = handshakes.try_acquire(1);
  start(layer::tls);
  EXPECT_TRUE(eventually([&] { return handshakes.stats().waiters == 1; }));
  taken.reset();
  EXPECT_EQ(handshake(), success);
}

TEST_F(TlsRecipe, AClientThatGetsNoPermitIsDropped) {
  const limiter::permit taken = handshakes.try_acquire(1);
  start(layer::tls, 20ms);
  EXPECT_EQ(ended.result().code, errc::expired);
  EXPECT_NE(handshake(), success);
}

TEST_F(TlsRecipe, ALineThatIsTooLongEndsTheConnection) {
  start(layer::tls);
  ASSERT_EQ(handshake(), success);
  send(std::string(4096, 'x'));
  EXPECT_EQ(ended.result().code, asio::error::not_found);
}

TEST_F(WebSocketRecipe, AnswersInOrderWithOneTaskAtATime) {
  blocker stuck(pool);
  start(layer::websocket);
  ASSERT_EQ(handshake(), success);
  for (const char* message : {"one", "two", "three"}) send(message);  // The queue has room for one.
  stuck.open();
  for (const char* reply : {"re: one", "re: two", "re: three"}) EXPECT_EQ(receive(), reply);
  say_goodbye();
  EXPECT_EQ(ended.result().code, websocket::error::closed);
}

TEST_F(WebSocketRecipe, AFullPoolSaysBusyAndTheSessionGoesOn) {
  blocker stuck(pool);
  future<int> queued = pool.submit(answer);
  start(layer::websocket);
  ASSERT_EQ(handshake(), success);
  send("one");
  EXPECT_EQ(receive(), "busy");
  stuck.open();
  ASSERT_EQ(error_of(queued), success);
  send("two");
  EXPECT_EQ(receive(), "re: two");
}

TEST_F(WebSocketRecipe, ATaskThatThrowsEndsTheSession) {
  start(layer::websocket);
  ASSERT_EQ(handshake(), success);
  send("throw");
  EXPECT_EQ(ended.result().message, "the task failed");
  EXPECT_EQ(receive(), "");
}

TEST_F(WebSocketRecipe, AClientThatNeverUpgradesTimesOut) {
  start(layer::websocket, 20ms);
  EXPECT_EQ(ended.result().code, beast::error::timeout);
}

TEST_F(WebSocketRecipe, AClientThatAnswersNoPingTimesOut) {
  start(layer::websocket, 200ms);
  if (handshake()) GTEST_SKIP() << "the machine is too slow to shake hands within the limit";
  EXPECT_EQ(ended.result().code, beast::error::timeout);
}

}  // namespace
}  // namespace millrace::test::recipes
