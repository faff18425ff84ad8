// An HTTP server that lives wholly on the pool, with no io_context. Accepting, reading and writing are
// handlers, which the pool never refuses. Computing is a task, which it refuses when its queue is full.
//
//   curl 'http://127.0.0.1:8080/health'
//   curl 'http://127.0.0.1:8080/primes?below=100000'

#include <millrace/thread_pool_executor.hpp>

#include <CLI/CLI.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using namespace std::chrono_literals;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

// A task cannot be interrupted, so none is allowed to be very long.
constexpr std::size_t largest_limit = 1'000'000;
constexpr std::size_t largest_body = 4096;

struct settings {
  std::size_t port = 8080;
  std::size_t threads = 2;
  std::size_t queue = 1024;
  std::size_t timeout_ms = 10'000;
};

std::optional<std::size_t> parse_number(std::string_view text, std::size_t least, std::size_t most) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) return {};
  return value;
}

std::size_t count_primes_below(std::size_t limit) {
  std::size_t count = 0;
  for (std::uint32_t number = 2; number < limit; ++number) {
    std::uint32_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) ++count;
  }
  return count;
}

response reply(http::status status, std::string line) {
  response result(status, 11, std::move(line) + '\n');
  result.set(http::field::content_type, "text/plain");
  if (status == http::status::service_unavailable) result.set(http::field::retry_after, "1");
  if (status == http::status::method_not_allowed) result.set(http::field::allow, "GET, HEAD");
  result.prepare_payload();
  return result;
}

asio::awaitable<response> route(millrace::thread_pool_executor& pool, const request& asked) {
  const std::string_view target = asked.target();
  const std::string_view path = target.substr(0, target.find('?'));
  if (path != "/health" && path != "/primes") co_return reply(http::status::not_found, "no such path");
  if (asked.method() != http::verb::get && asked.method() != http::verb::head) {
    co_return reply(http::status::method_not_allowed, "use GET");
  }
  if (path == "/health") co_return reply(http::status::ok, "ok");

  constexpr std::string_view prefix = "/primes?below=";
  const auto limit =
      parse_number(target.starts_with(prefix) ? target.substr(prefix.size()) : "", 0, largest_limit);
  if (!limit) {
    co_return reply(http::status::bad_request, "below must be from 0 to " + std::to_string(largest_limit));
  }
  try {
    const auto job = [below = *limit] { return count_primes_below(below); };
    const std::size_t count = co_await pool.submit(job, use_awaitable);
    co_return reply(http::status::ok, std::to_string(count));
  } catch (const millrace::rejected_execution&) {
    co_return reply(http::status::service_unavailable, "the server is full");
  }
}

// The answer to a request that could not be read, unless the client has left or stalled.
std::optional<response> complaint(error_code error) {
  if (error == http::error::body_limit) return reply(http::status::payload_too_large, error.message());
  if (error == http::error::header_limit) {
    return reply(http::status::request_header_fields_too_large, error.message());
  }
  const bool from_parser = error.category() == make_error_code(http::error::bad_method).category();
  if (!from_parser || error == http::error::end_of_stream) return {};
  return reply(http::status::bad_request, error.message());
}

// One client. Its members are used only on the strand of its socket.
class session {
 public:
  session(millrace::thread_pool_executor& pool, tcp::socket socket, std::chrono::milliseconds timeout)
      : pool_(pool), stream_(std::move(socket)), timeout_(timeout) {}

  asio::any_io_executor get_executor() { return stream_.get_executor(); }

  asio::awaitable<void> run() {
    error_code error;
    while (!draining_ || has_input()) {
      parser_.emplace().body_limit(largest_body);
      stream_.expires_after(timeout_);
      co_await http::async_read(stream_, buffer_, *parser_, asio::redirect_error(use_awaitable, error));

      std::optional<response> answer;
      if (error) {
        answer = complaint(error);
      } else {
        answer = co_await route(pool_, parser_->get());
        answer->version(parser_->get().version());
        if (parser_->get().method() == http::verb::head) answer->body().clear();
      }
      if (!answer) co_return;
      answer->keep_alive(!error && parser_->get().keep_alive() && !draining_);
      parser_.reset();

      stream_.expires_after(timeout_);
      co_await http::async_write(stream_, *answer, asio::redirect_error(use_awaitable, error));
      if (error) co_return;
      if (!answer->keep_alive()) co_return co_await linger();
    }
  }

  // Ends the session now if it is waiting for a request to begin, and otherwise after the answer.
  void drain() {
    draining_ = true;
    if (parser_ && !parser_->got_some() && !has_input()) stream_.cancel();
  }

 private:
  bool has_input() {
    error_code ignored;
    return buffer_.size() != 0 || stream_.socket().available(ignored) != 0;
  }

  // Closing with unread input resets the connection, which can lose the answer. So let the client close
  // first.
  asio::awaitable<void> linger() {
    error_code error;
    (void)stream_.socket().shutdown(tcp::socket::shutdown_send, error);
    stream_.expires_after(1s);
    while (!error) {
      co_await stream_.async_read_some(buffer_.prepare(4096), asio::redirect_error(use_awaitable, error));
    }
  }

  millrace::thread_pool_executor& pool_;
  beast::tcp_stream stream_;
  std::chrono::milliseconds timeout_;
  beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;  // Empty while an answer is being sent.
  bool draining_ = false;
};

// Accepts clients. Its members are used only on the strand of its acceptor.
class server : public std::enable_shared_from_this<server> {
 public:
  server(millrace::thread_pool_executor& pool, const settings& chosen)
      : pool_(pool),
        timeout_(chosen.timeout_ms),
        acceptor_(asio::make_strand(pool),
                  {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(chosen.port)}) {}

  asio::any_io_executor get_executor() { return acceptor_.get_executor(); }
  [[nodiscard]] tcp::endpoint address() const { return acceptor_.local_endpoint(); }

  // Returns once a signal has come and every session has ended.
  asio::awaitable<void> run() {
    signals_.async_wait([self = shared_from_this()](error_code, int) { self->acceptor_.close(); });
    while (acceptor_.is_open()) {
      tcp::socket socket(asio::make_strand(pool_));
      error_code error;
      co_await acceptor_.async_accept(socket, asio::redirect_error(use_awaitable, error));
      if (!error) {
        start_session(std::move(socket));
      } else if (acceptor_.is_open()) {
        co_await await_session_end(
            100ms);  // Probably out of descriptors, so trying again at once would spin.
      }
    }

    for (const auto& client : sessions_) asio::post(client->get_executor(), [client] { client->drain(); });
    while (!sessions_.empty()) co_await await_session_end(1h);
  }

 private:
  void start_session(tcp::socket socket) {
    error_code ignored;
    (void)socket.set_option(tcp::no_delay(true), ignored);
    const auto client = std::make_shared<session>(pool_, std::move(socket), timeout_);
    sessions_.insert(client);
    const auto forget = [self = shared_from_this(), client](const std::exception_ptr& error) {
      if (error) std::cerr << "http_server: an exception ended a session\n";
      self->sessions_.erase(client);
      self->session_ended_.cancel();
    };
    asio::co_spawn(client->get_executor(), client->run(), asio::bind_executor(get_executor(), forget));
  }

  asio::awaitable<void> await_session_end(std::chrono::milliseconds at_most) {
    session_ended_.expires_after(at_most);
    co_await session_ended_.async_wait(asio::as_tuple(use_awaitable));
  }

  millrace::thread_pool_executor& pool_;
  std::chrono::milliseconds timeout_;
  tcp::acceptor acceptor_;
  asio::signal_set signals_{acceptor_.get_executor(), SIGINT, SIGTERM};
  asio::steady_timer session_ended_{acceptor_.get_executor()};
  std::set<std::shared_ptr<session>> sessions_;
};

void add_flag(CLI::App& app, const std::string& name, const std::string& help, std::size_t least,
              std::size_t most, std::size_t& target) {
  // As text, because CLI11 would read 010 as eight and -1 as a huge number.
  const auto read = [=, &target](const std::string& text) {
    const auto value = parse_number(text, least, most);
    if (!value) {
      throw CLI::ValidationError(name + " must be from " + std::to_string(least) + " to " +
                                 std::to_string(most));
    }
    target = *value;
  };
  app.add_option_function<std::string>(name, read, help)->type_name("N")->default_str(std::to_string(target));
}

}  // namespace

int main(int argc, char** argv) try {
  settings chosen;
  CLI::App app(
      "Serves GET /health, and GET /primes?below=N, which counts primes in a task or answers 503.\n"
      "SIGINT or SIGTERM stops it once the requests that have begun are answered.\n");
  add_flag(app, "--port", "Port on 127.0.0.1; 0 picks a free one", 0, 65'535, chosen.port);
  add_flag(app, "--threads", "Threads in the pool", 1, 1024, chosen.threads);
  add_flag(app, "--queue", "Tasks that may wait for a thread", 0, 1'000'000, chosen.queue);
  add_flag(app, "--timeout-ms", "How long a client may keep the server waiting", 1, 86'400'000,
           chosen.timeout_ms);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& outcome) {
    return app.exit(outcome) == 0 ? 0 : 2;
  }

  millrace::thread_pool_executor pool({.core_threads = chosen.threads, .queue_capacity = chosen.queue});
  const auto service = std::make_shared<server>(pool, chosen);
  std::cout << "listening on " << service->address() << '\n' << std::flush;

  // shutdown() refuses new tasks at once, so it must not be called until the last request has been answered.
  std::exception_ptr failure;
  asio::co_spawn(service->get_executor(), service->run(), [&](const std::exception_ptr& error) {
    failure = error;
    error ? pool.stop() : pool.shutdown();
  });
  // While all the workers compute, this thread accepts, refuses, answers /health and hears signals.
  pool.run();
  if (failure) std::rethrow_exception(failure);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "http_server: " << error.what() << '\n';
  return 1;
}
