// An HTTP server that lives wholly on the pool, with no io_context. Accepting, reading and writing are
// handlers, which the pool never refuses. Computing is a task, which it refuses when its queue is full.
//
//   curl 'http://127.0.0.1:8080/primes?below=100000'

#include <millrace/beast.hpp>
#include <millrace/task_group.hpp>
#include <serving/answer.hpp>
#include <serving/flags.hpp>
#include <serving/whole_number.hpp>

#include <boost/asio.hpp>
#include <boost/beast.hpp>
#include <iostream>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using http::status;
using serving::answer;

std::size_t count_primes_below(std::uint64_t limit) {
  std::size_t count = 0;
  for (std::uint32_t number = 2; number < limit; ++number) {
    std::uint32_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) ++count;
  }
  return count;
}

asio::awaitable<answer> route(millrace::thread_pool_executor& pool, const http::request_header<>& asked) try {
  const std::string_view target = asked.target(), path = target.substr(0, target.find('?'));
  if (path != "/health" && path != "/primes") co_return answer{status::not_found, "no such path\n"};
  if (asked.method() != http::verb::get && asked.method() != http::verb::head)
    co_return answer{status::method_not_allowed, "use GET\n", "GET, HEAD"};
  if (path == "/health") co_return answer{status::ok, "ok\n"};

  const auto given = target.starts_with("/primes?below=") ? target.substr(target.find('=') + 1) : "";
  const auto below = serving::parse_whole_number(given, 0, 1'000'000);  // No task may be very long.
  const auto count = co_await pool.submit([below] { return count_primes_below(below); }, asio::use_awaitable);
  co_return answer{status::ok, std::to_string(count) + '\n'};
} catch (const std::invalid_argument& mistake) {
  co_return answer{status::bad_request, std::string("below ") + mistake.what() + '\n'};
} catch (const millrace::rejected_execution&) {
  co_return answer{status::service_unavailable, "the server is full\n"};
}

// Runs on the strand of its socket.
asio::awaitable<void> serve(millrace::thread_pool_executor& pool, tcp::socket socket,
                            std::chrono::milliseconds timeout, std::stop_token closing) try {
  socket.set_option(tcp::no_delay(true));
  millrace::tcp_stream stream(std::move(socket));
  boost::beast::flat_buffer buffer;
  std::optional<http::request_parser<http::string_body>> parser;  // Empty while an answer is being sent.
  error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  const auto has_input = [&] { return buffer.size() != 0 || stream.socket().available(error) != 0; };

  // Once the server is closing, no new request is waited for. This may have returned before the handler runs.
  const auto cancel_if_idle = std::make_shared<std::function<void()>>([&] {
    if (parser && !parser->got_some() && !has_input()) stream.cancel();
  });
  const std::stop_callback on_closing(closing, [&, weak = std::weak_ptr(cancel_if_idle)] {
    asio::post(stream.get_executor(), [weak] {
      if (const auto cancel = weak.lock()) (*cancel)();
    });
  });

  for (bool keep_alive = true; keep_alive && (!closing.stop_requested() || has_input());) {
    parser.emplace().body_limit(4096);
    stream.expires_after(timeout);
    co_await http::async_read(stream, buffer, *parser, token);
    if (error && !parser->got_some()) co_return;
    answer content = error ? serving::explain_unreadable(error, "4096 bytes") : answer{};
    if (!error) content = co_await route(pool, parser->get());
    auto reply = serving::to_response(std::move(content), parser->get());
    keep_alive = !error && parser->get().keep_alive() && !closing.stop_requested();
    reply.keep_alive(keep_alive);
    parser.reset();
    stream.expires_after(timeout);
    co_await http::async_write(stream, reply, token);
    if (error) co_return;
  }
  // Closing with unread input resets the connection, which can lose the answer.
  (void)stream.socket().shutdown(tcp::socket::shutdown_send, error);
  stream.expires_after(1s);
  while (!error) co_await stream.async_read_some(buffer.prepare(4096), token);
} catch (const std::exception& failure) {  // It would cancel every other client.
  std::cerr << "http_server: " << failure.what() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  std::uint16_t port = 8080;
  std::size_t threads = 2, queue = 1024;
  std::chrono::milliseconds timeout = 10s;
  const std::vector flags{
      serving::flag("--port", "Port on 127.0.0.1; 0 picks a free one", 0, 65'535, port),
      serving::flag("--threads", "Threads in the pool", 1, 1024, threads),
      serving::flag("--queue", "Tasks that may wait for a thread", 0, 1'000'000, queue),
      serving::flag("--timeout-ms", "How long a client may keep the server waiting", 1, 86'400'000, timeout)};
  const auto* about = "Serves GET /health and GET /primes?below=N, until SIGINT or SIGTERM.";
  if (const auto status = serving::parse_flags(argc, argv, about, flags)) return *status;

  millrace::thread_pool_executor pool(
      {.core_threads = threads, .queue_capacity = queue, .max_coroutines = millrace::unbounded});
  tcp::acceptor acceptor(asio::make_strand(pool), {asio::ip::address_v4::loopback(), port});
  asio::signal_set signals(acceptor.get_executor(), SIGINT, SIGTERM);
  std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
  signals.async_wait([&](error_code, int) { acceptor.close(); });

  std::stop_source closing;
  const auto accept = [&](millrace::task_group& clients) -> asio::awaitable<void> {
    while (acceptor.is_open()) {
      const asio::any_io_executor strand = asio::make_strand(pool);
      tcp::socket socket(strand);
      error_code error;
      co_await acceptor.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
      if (!error) {
        clients.spawn(strand, [&, client = std::move(socket)]() mutable {
          return serve(pool, std::move(client), timeout, closing.get_token());
        });
      } else if (acceptor.is_open()) {  // Probably out of descriptors, so trying again at once would spin.
        asio::steady_timer pause(strand, 100ms);
        co_await pause.async_wait(asio::use_awaitable);
      }
    }
    closing.request_stop();  // with_group() now waits for the clients.
  };
  // shutdown() refuses new tasks at once, so it comes after the last answer.
  std::exception_ptr failure;
  asio::co_spawn(acceptor.get_executor(), millrace::with_group(pool, accept), [&](std::exception_ptr error) {
    failure = std::move(error);
    failure ? pool.stop() : pool.shutdown();
  });
  pool.run();  // While all the workers compute, this thread accepts, refuses and answers /health.
  if (failure) std::rethrow_exception(failure);
} catch (const std::exception& error) {
  std::cerr << "http_server: " << error.what() << '\n';
  return 1;
}
