#include <serving/settings.hpp>

#include <iostream>
#include <stdexcept>

namespace serving {
namespace {

text_flag growth_flag(millrace::growth& target) {
  using millrace::growth;
  const auto store = [&target](const std::string& text) {
    for (const growth choice : {growth::queue_first, growth::eager, growth::adaptive}) {
      if (text != to_string(choice)) continue;
      target = choice;
      return;
    }
    throw std::invalid_argument("must be queue_first, eager or adaptive");
  };
  return {"--grow", "How to go from --core to --max: queue_first, eager or adaptive", "RULE",
          std::string(to_string(target)), store};
}

}  // namespace

std::optional<int> parse_settings(int argc, const char* const* argv, const std::string& description,
                                  settings& common, const std::vector<number_flag>& own,
                                  std::vector<text_flag> files) {
  millrace::pool_options& pool = common.pool;
  auto keep_alive = std::chrono::duration_cast<std::chrono::milliseconds>(pool.keep_alive);
  std::vector<number_flag> numbers{
      flag("--port", "Port on 127.0.0.1; 0 picks a free one", 0, 65'535, common.port),
      optional_flag<std::size_t>("--core", "Threads that stay (default: the CPUs, at most --max)", 0,
                                 millrace::thread_limit, pool.core_threads),
      optional_flag<std::size_t>("--max", "The most threads (default: --core)", 1, millrace::thread_limit,
                                 pool.max_threads),
      flag("--queue", "Tasks that may wait for a thread", 0, 1'000'000, pool.queue_capacity),
      flag("--keep-alive-ms", "Idle time after which a thread above --core leaves", 0, day_in_ms, keep_alive),
      flag("--max-connections", "Connections held open for clients", 1, 1'000'000, common.max_connections),
      flag("--idle-timeout-ms", "How long a client may keep the server waiting", 1, day_in_ms,
           common.idle_timeout),
      flag("--grace-ms", "How long accepted work may go on after a signal", 0, day_in_ms, common.grace),
      flag("--stats-ms", "Print the pool's figures this often; 0 for never", 0, day_in_ms,
           common.stats_period),
  };
  numbers.insert(numbers.end(), own.begin(), own.end());
  files.push_back(growth_flag(pool.grow));
  admin_settings& admin = common.admin;
  if (admin.offered) {
    numbers.push_back(optional_flag<std::uint16_t>(
        "--admin-port", "Serve metrics and a live page; 0 picks a free port", 0, 65'535, admin.port));
    files.push_back(
        file_flag("--admin-token-file", "Holds the token that the admin port asks for", admin.token_file));
  }
  if (const auto status = parse_flags(argc, argv, description, numbers, files)) return status;

  if (pool.core_threads && pool.max_threads && *pool.core_threads > *pool.max_threads) {
    std::cerr << "--core must not exceed --max\n";
    return 2;
  }
  if (!admin.token_file.empty() && !admin.port) {
    std::cerr << "--admin-token-file needs --admin-port\n";
    return 2;
  }
  pool.keep_alive = keep_alive;
  if (admin.port) {
    pool.timing = true;
    pool.watchdog.emplace();
  }
  return std::nullopt;
}

}  // namespace serving
