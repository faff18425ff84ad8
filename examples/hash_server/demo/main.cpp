// Starts hash_server, puts it through calm, a burst and calm again, and checks what it does.

#include "../digest.hpp"
#include "server_process.hpp"

#include <millrace/scheduled_thread_pool_executor.hpp>

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t core_threads = 1, max_threads = 4, queue_capacity = 8, burst_clients = 24;
constexpr std::uint64_t calm_rounds = 1000, burst_rounds = 100'000;
constexpr auto phase_length = 2s, phase_limit = 25s, time_limit = 100s;

/// What the clients and the reader of the server's figures have seen.
struct observations {
  std::atomic<std::size_t> threads = 0, most_threads = 0;
  std::atomic<std::size_t> correct = 0, refused = 0, wrong = 0;
};

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

std::size_t number_after(std::string_view label, const std::string& line) {
  const std::size_t at = line.find(label);
  if (at == std::string::npos)
    throw std::runtime_error("the server did not print \"" + std::string(label) + '"');
  return std::stoul(line.substr(at + label.size()));
}

// The lines come from a periodic task in the server: see serving/live_figures.cpp.
void relay_figures(demo::server_process& server, observations& seen) {
  while (const auto line = server.read_line()) {
    const std::size_t threads = number_after("threads=", *line);
    std::string bar(threads, '#');
    bar.resize(max_threads, '.');
    say("  [" + bar + "] " + line->substr(0, line->find('\n')));
    seen.threads = threads;
    seen.most_threads = std::max(seen.most_threads.load(), threads);
  }
}

struct phase {
  std::size_t clients = 1;
  std::uint64_t rounds = 1;
  std::chrono::milliseconds pause{};  // Between one client's requests.
  std::function<bool()> has_shown_its_point;

  [[nodiscard]] bool is_over(steady_clock::duration elapsed) const {
    return elapsed >= phase_limit || (elapsed >= phase_length && has_shown_its_point());
  }
};

// One connection for the whole phase, since a refusal must leave it open.
void run_client(std::uint16_t port, const phase& load, const std::string& body, observations& seen) {
  const std::optional<std::string> expected = hashing::sha256_hex({&body, 1}, load.rounds);
  http::request<http::string_body> request(http::verb::post, "/hash?rounds=" + std::to_string(load.rounds),
                                           11, body);
  request.set(http::field::host, "127.0.0.1");
  request.prepare_payload();

  asio::io_context io(1);
  asio::ip::tcp::socket socket(io);
  socket.connect({asio::ip::address_v4::loopback(), port});
  boost::beast::flat_buffer input;
  for (const auto start = steady_clock::now(); !load.is_over(steady_clock::now() - start);) {
    http::response<http::string_body> response;
    http::write(socket, request);
    http::read(socket, input, response);
    if (response.result() == http::status::service_unavailable &&
        response.count(http::field::retry_after) == 1) {
      ++seen.refused;
    } else {
      ++(response.result() == http::status::ok && response.body() == expected ? seen.correct : seen.wrong);
    }
    std::this_thread::sleep_for(load.pause);
  }
}

void run_phase(std::uint16_t port, const phase& load, observations& seen) {
  millrace::thread_pool_executor clients(load.clients);
  std::vector<millrace::future<void>> ended;
  ended.reserve(load.clients);
  for (std::size_t client = 0; client < load.clients; ++client) {
    ended.push_back(clients.submit(
        [&, client] { run_client(port, load, "from client " + std::to_string(client), seen); }));
  }
  for (auto& each : ended) each.get();
}

bool check(bool held, const std::string& claim) {
  say((held ? "  ok      " : "  FAILED  ") + claim);
  return held;
}

bool run_demo(demo::server_process& server, std::uint16_t port, observations& seen) {
  const auto at_core = [&] { return seen.threads == core_threads; };
  const auto overloaded = [&] { return seen.most_threads == max_threads && seen.refused > 0; };

  say("\nCalm: one client. The core thread is enough.");
  run_phase(port, {1, calm_rounds, 50ms, at_core}, seen);
  const bool stayed_small = seen.most_threads == core_threads && seen.refused == 0;

  say("\nBurst: " + std::to_string(burst_clients) +
      " clients. The queue fills, threads are added, and the rest get 503.");
  run_phase(port, {burst_clients, burst_rounds, 5ms, overloaded}, seen);

  say("\nCalm again: one client. The extra threads leave.");
  run_phase(port, {1, calm_rounds, 50ms, at_core}, seen);
  const bool shrank = at_core();

  server.signal(SIGTERM);
  const bool exited = server.wait_for_success();

  using std::to_string;
  say("\nWhat happened:");
  return std::ranges::min({
      check(stayed_small, "calm load ran on the core thread, with no refusal"),
      check(seen.most_threads == max_threads,
            "the burst grew the pool to " + to_string(seen.most_threads) + " threads"),
      check(seen.refused > 0, to_string(seen.refused) + " requests were refused with 503 and Retry-After"),
      check(shrank, "the pool shrank back to its core"),
      check(seen.correct > 0 && seen.wrong == 0, to_string(seen.correct) + " hashes were correct, and " +
                                                     to_string(seen.wrong) + " answers wrong"),
      check(exited, "the server exited with 0 on SIGTERM"),
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 || std::string_view(argv[1]).starts_with('-')) {
    std::cerr << "usage: hash_demo PATH_TO_HASH_SERVER\n";
    return 2;
  }
  using std::to_string;
  const std::vector<std::string> command{argv[1],
                                         "--port=0",
                                         "--core=" + to_string(core_threads),
                                         "--max=" + to_string(max_threads),
                                         "--queue=" + to_string(queue_capacity),
                                         "--keep-alive-ms=800",
                                         "--stats-ms=400"};
  for (const std::string& word : command) std::cout << word << (&word == &command.back() ? '\n' : ' ');

  observations seen;
  demo::server_process server(command);
  millrace::scheduled_thread_pool_executor background(2);
  // Killing the server ends every wait in this program.
  const auto kill_server = [&server] { server.signal(SIGKILL); };
  const millrace::scoped_periodic hang_guard =
      background.schedule_at_fixed_rate(time_limit, time_limit, kill_server);
  try {
    const auto port =
        static_cast<std::uint16_t>(number_after("http://127.0.0.1:", server.read_line().value_or("")));
    say("listening on http://127.0.0.1:" + to_string(port));
    background.execute([&] { relay_figures(server, seen); });
    return run_demo(server, port, seen) ? 0 : 1;
  } catch (...) {
    kill_server();
    throw;
  }
} catch (const std::exception& error) {
  std::cerr << "hash_demo: " << error.what() << '\n';
  return 1;
}
