// The server of docs/guide/tutorial.md at each of its three steps. It answers each line that a client sends.
// Usage: tutorial plain|bounded|observed

#include <millrace/millrace.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <chrono>
#include <csignal>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

using answer_function = std::function<asio::awaitable<std::string>(std::string)>;

// Stands for a call to a database. The word "slow" takes much longer than the others.
std::string look_up(const std::string& word) {
  std::this_thread::sleep_for(word == "slow" ? 1500ms : 100ms);
  return "value of " + word;
}

// Ends with an exception when the client leaves or sends too long a line.
asio::awaitable<void> session(tcp::socket socket, answer_function answer) {
  std::string input;
  for (;;) {
    const std::size_t length =
        co_await asio::async_read_until(socket, asio::dynamic_buffer(input, 1024), '\n', asio::use_awaitable);
    std::string word = input.substr(0, length - 1);
    input.erase(0, length);
    std::string reply = co_await answer(std::move(word));
    reply += '\n';
    co_await asio::async_write(socket, asio::buffer(reply), asio::use_awaitable);
  }
}

asio::awaitable<void> accept_clients(tcp::acceptor acceptor, answer_function answer) {
  for (;;) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    asio::co_spawn(acceptor.get_executor(), session(std::move(socket), answer), asio::detached);
  }
}

// Serves on a free port until SIGINT or SIGTERM.
void serve(asio::io_context& io, answer_function answer) {
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](boost::system::error_code /*error*/, int /*signal*/) { io.stop(); });
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
  asio::co_spawn(io, accept_clients(std::move(acceptor), std::move(answer)), [](std::exception_ptr error) {
    if (error) std::rethrow_exception(error);
  });
  io.run();
}

void plain() {
  asio::io_context io;
  asio::thread_pool pool(4);

  serve(io, [&pool](std::string word) -> asio::awaitable<std::string> {
    const auto work = [&word]() -> asio::awaitable<std::string> { co_return look_up(word); };
    co_return co_await asio::co_spawn(pool, work(), asio::use_awaitable);
  });
}

void bounded() {
  asio::io_context io;  // Declared first, so that it outlives the pool.
  millrace::thread_pool_executor pool({.core_threads = 4, .queue_capacity = 8});

  serve(io, [&pool](std::string word) -> asio::awaitable<std::string> {
    try {
      co_return co_await pool.submit([&word] { return look_up(word); }, asio::use_awaitable);
    } catch (const millrace::rejected_execution&) {
      co_return "busy";
    }
  });
}

void observed() {
  asio::io_context io;
  millrace::thread_pool_executor pool({.name = "lookups",
                                       .core_threads = 4,
                                       .queue_capacity = 8,
                                       .watchdog = millrace::watchdog_options{.long_task = 1s}});

  serve(io, [&pool](std::string word) -> asio::awaitable<std::string> {
    if (word == "status") co_return to_string(pool.dump());
    try {
      co_return co_await pool.submit(
          {.name = word, .max_wait = 500ms}, [&word] { return look_up(word); }, asio::use_awaitable);
    } catch (const millrace::rejected_execution&) {
      co_return "busy";
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view step = argc == 2 ? argv[1] : "";
  if (step == "plain") {
    plain();
  } else if (step == "bounded") {
    bounded();
  } else if (step == "observed") {
    observed();
  } else {
    std::cerr << "usage: tutorial plain|bounded|observed\n";
    return 2;
  }
}
