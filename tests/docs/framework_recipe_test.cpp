// The recipe for a framework in docs/guide/recipes.md.

#include "support/asio_harness.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

namespace millrace::test::framework_recipe {
namespace {

using asio::ip::tcp;
using reply_callback = std::function<void(int status, const std::string& body)>;

/// Serves one connection, until the client has no more to send. Each byte is a request.
class framework {
 public:
  explicit framework(tcp::socket& client) {
    tcp::acceptor acceptor(io_, {asio::ip::address_v4::loopback(), 0});
    client.connect(acceptor.local_endpoint());
    acceptor.accept(socket_);
  }

  asio::io_context::executor_type get_executor() { return io_.get_executor(); }
  void on_request(std::function<void(std::string, reply_callback)> handler) { handler_ = std::move(handler); }

  void run() {
    read();
    io_.run();
    socket_.close();
  }

  probe input_ended;

 private:
  void read() {
    socket_.async_read_some(asio::buffer(&byte_, 1), [this](error_code error, std::size_t /*size*/) {
      if (error) return input_ended(error);
      handler_(std::string(1, byte_), [this](int status, const std::string& body) {
        EXPECT_TRUE(get_executor().running_in_this_thread());
        asio::write(socket_, asio::buffer(std::to_string(status) + body + ";"));
      });
      read();
    });
  }

  asio::io_context io_;
  tcp::socket socket_{io_};
  char byte_ = 0;
  std::function<void(std::string, reply_callback)> handler_;
};

std::string respond(const std::string& request) {
  if (request == "!") throw std::domain_error("the task failed");
  return request + request;
}

int status_of(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return 200;
  } catch (const millrace::rejected_execution&) {
    return 503;
  } catch (...) {
    return 500;
  }
}

void serve(framework& server, millrace::pool_options options) {
  millrace::thread_pool_executor pool(std::move(options));  // Destroyed before the server's io_context.
  server.on_request([&](std::string request, reply_callback reply) {
    auto work = [request = std::move(request)] { return respond(request); };
    auto done = [reply = std::move(reply)](const std::exception_ptr& error, const std::string& body) {
      reply(status_of(error), body);
    };
    pool.submit(std::move(work), asio::bind_executor(server.get_executor(), std::move(done)));
  });
  server.run();  // Until it has stopped taking requests, and is out of work.
  pool.join();
}

TEST(FrameworkRecipe, RefusesWhenFullAndAnswersWhatItAcceptedBeforeItEnds) {
  asio::io_context io;
  tcp::socket client(io);
  framework server(client);
  const auto receive = [&](std::size_t size) {
    std::string text(size, ' ');
    asio::read(client, asio::buffer(text));
    return text;
  };
  gate held;
  const auto hold = [wait = held.waiter()](task body) -> task {
    return [wait, body = std::move(body)]() mutable {
      wait();
      body();
    };
  };
  const std::jthread serving(
      [&] { serve(server, {.core_threads = 1, .queue_capacity = 1, .decorate = hold}); });

  asio::write(client, asio::buffer("a", 1));
  EXPECT_TRUE(held.await_arrivals());
  asio::write(client, asio::buffer("!c", 2));
  EXPECT_EQ(receive(4), "503;");

  client.shutdown(tcp::socket::shutdown_send);
  EXPECT_EQ(server.input_ended.result().code, asio::error::eof);
  held.open();
  EXPECT_EQ(receive(10), "200aa;500;");
}

}  // namespace
}  // namespace millrace::test::framework_recipe
