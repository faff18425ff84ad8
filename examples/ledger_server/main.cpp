// An HTTP server that keeps the accounts of many tenants in SQLite. No tenant can crowd out another.

#include "books.hpp"
#include "http_session.hpp"
#include "requests.hpp"

#include <millrace/queues.hpp>
#include <millrace/thread_pool_executor.hpp>
#include <serving/answer.hpp>
#include <serving/live_figures.hpp>
#include <serving/settings.hpp>
#include <serving/tcp_server.hpp>

#ifdef SERVING_HAS_ADMIN
#include <serving/admin_port.hpp>
#endif

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace {

namespace asio = boost::asio;

struct settings {
  serving::settings common{
      .port = 8090,
      .pool = {.name = "ledger", .queue_capacity = 256, .queue = millrace::queues::fair()},
      .max_connections = 4096};
  std::string database = "ledger.db";
  std::chrono::milliseconds timeout{5000};
  std::chrono::microseconds screening{0};
};

constexpr const char* description =
    "Keeps accounts for many tenants, which share the workers' time equally.\n\n"
    "  POST /accounts   {\"name\": \"a\", \"balance\": 100}\n"
    "  POST /transfers  {\"from\": \"a\", \"to\": \"b\", \"amount\": 5}\n"
    "  GET /statement   Each account's balance, and how many transfers it has had.\n"
    "  GET /health      Answers at once, under any load.\n\n"
    "All but the last need an X-Tenant field. SIGINT or SIGTERM stops it once accepted\n"
    "requests are answered; a second one cuts them short.\n";

std::vector<serving::number_flag> number_flags(settings& chosen) {
  return {
      serving::flag("--timeout-ms", "Answer 504 after this long", 1, serving::day_in_ms, chosen.timeout),
      serving::flag("--screening-us", "How long each transfer sleeps, as if asking another system", 0,
                    1000 * serving::day_in_ms, chosen.screening),
  };
}

void serve(const settings& chosen) {
  ledger::books store(chosen.database);
  asio::io_context io(1);  // Before the pool, which completes into it.
  millrace::thread_pool_executor pool(chosen.common.pool);
  const ledger::service shared{pool, store, chosen.timeout, chosen.screening};

  std::uint64_t last_id = 0;
  const auto serve_client = [&](serving::connection& client) {
    return ledger::serve_http(client, shared, last_id);
  };
  serving::tcp_server server(io, pool, chosen.common,
                             {.serve = serve_client,
                              .input_limit = 2 * std::size_t{serving::max_header_bytes},
                              .on_full = serving::when_full::close_quietest});

  std::string admin_line;
#ifdef SERVING_HAS_ADMIN
  const auto admin = serving::open_admin_port(chosen.common.admin);
  if (admin) {
    admin->add(pool);
    admin->add(server.clients_pool());
    admin->add(server.connections());
    admin_line = serving::announcement(*admin, pool);
  }
#endif
  std::cout << "listening on http://" << server.address() << '\n' << admin_line << std::flush;

  const serving::live_figures figures(pool, chosen.common.stats_period);
  server.run();
}

}  // namespace

int main(int argc, char** argv) try {
  settings chosen;
#ifdef SERVING_HAS_ADMIN
  chosen.common.admin.offered = true;
#endif
  if (const auto status = serving::parse_settings(
          argc, argv, description, chosen.common, number_flags(chosen),
          {serving::file_flag("--database", "The SQLite file, created if need be", chosen.database)})) {
    return *status;
  }
  serve(chosen);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ledger_server: " << error.what() << '\n';
  return 1;
}
