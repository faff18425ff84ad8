// An HTTP server that hashes on a bounded pool: under overload it refuses, and stays responsive.

#include "http_session.hpp"
#include "limits.hpp"

#include <millrace/thread_pool_executor.hpp>
#include <serving/answer.hpp>
#include <serving/live_figures.hpp>
#include <serving/settings.hpp>
#include <serving/tcp_server.hpp>

#ifdef SERVING_HAS_ADMIN
#include <millrace/settings.hpp>
#include <serving/admin_port.hpp>
#endif

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace {

struct settings {
  serving::settings common{
      .port = 8080, .pool = {.name = "hash", .queue_capacity = 64}, .max_connections = 4096};
  hashing::limits limit;
  std::string config_file;
};

std::string description() {
  return "Hashes request bodies on a bounded thread pool.\n\n"
         "  POST /hash?rounds=N  The body's SHA-256, in hex. Each round after the first hashes\n"
         "                       the 32 raw bytes of the last digest. The default is one round.\n"
         "                       A body may have " +
         std::to_string(hashing::max_body_mib) +
         " MiB. A full pool answers 503.\n"
         "  GET /health          Answers at once, under any load.\n\n"
         "SIGINT or SIGTERM stops it once admitted requests are answered; a second one cuts them short.\n";
}

std::vector<serving::number_flag> own_flags(settings& chosen) {
  return {
      serving::optional_flag<std::chrono::milliseconds>(
          "--max-wait-ms", "Answer 503 after this long in the queue (default: never)", 1, serving::day_in_ms,
          chosen.limit.max_wait),
      serving::flag("--max-rounds", "The most rounds that a request may ask for", 1, 1'000'000'000'000,
                    chosen.limit.max_rounds),
      serving::flag("--upload-memory-mib", "Memory for all bodies together", hashing::max_body_mib, 1'000'000,
                    chosen.limit.upload_memory_mib),
  };
}

std::vector<serving::text_flag> file_flags([[maybe_unused]] settings& chosen) {
  return {
#ifdef SERVING_HAS_ADMIN
      serving::file_flag("--config",
                         "The pool's settings, in the admin server's JSON; they override the flags",
                         chosen.config_file),
#endif
  };
}

void serve(const settings& chosen) {
  boost::asio::io_context io(1);  // Before the pool, which completes into it.
  millrace::thread_pool_executor pool(chosen.common.pool);
#ifdef SERVING_HAS_ADMIN
  if (!chosen.config_file.empty()) millrace::load_settings(pool, chosen.config_file);
#endif
  hashing::service shared{pool, chosen.limit};
  serving::tcp_server server(
      io, pool, chosen.common,
      {.serve = [&shared](serving::connection& client) { return hashing::serve_http(client, shared); },
       .input_limit = 2 * std::size_t{serving::max_header_bytes},
       .on_full = serving::when_full::close_quietest});

  std::string admin_line;
#ifdef SERVING_HAS_ADMIN
  const auto admin = serving::open_admin_port(chosen.common.admin);
  if (admin) {
    admin->add(pool);
    admin->add(shared.upload_memory);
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
  if (const auto status = serving::parse_settings(argc, argv, description(), chosen.common, own_flags(chosen),
                                                  file_flags(chosen))) {
    return *status;
  }
  serve(chosen);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "hash_server: " << error.what() << '\n';
  return 1;
}
