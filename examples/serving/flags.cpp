#include <serving/flags.hpp>
#include <serving/whole_number.hpp>

#include <CLI/CLI.hpp>
#include <stdexcept>

namespace serving {
namespace {

void add_flags(CLI::App& app, const std::vector<number_flag>& flags) {
  for (const number_flag& each : flags) {
    // As text, because CLI11 would read 010 as eight and -1 as a huge number.
    const auto read = [each](const std::string& text) {
      try {
        each.store(parse_whole_number(text, each.least, each.most));
      } catch (const std::invalid_argument& mistake) {
        throw CLI::ValidationError(each.name + " " + mistake.what());
      }
    };
    CLI::Option* option = app.add_option_function<std::string>(each.name, read, each.help)->type_name("N");
    if (each.initial) option->default_str(std::to_string(*each.initial));
  }
}

void add_growth_flag(CLI::App& app, millrace::growth& target) {
  using millrace::growth;
  const auto read = [&target](const std::string& text) {
    for (const growth choice : {growth::queue_first, growth::eager, growth::adaptive}) {
      if (text != to_string(choice)) continue;
      target = choice;
      return;
    }
    throw CLI::ValidationError("--grow must be queue_first, eager or adaptive");
  };
  app.add_option_function<std::string>("--grow", read,
                                       "How to go from --core to --max: queue_first, eager or adaptive")
      ->type_name("RULE")
      ->default_str(std::string(to_string(target)));
}

}  // namespace

std::optional<int> parse_flags(int argc, const char* const* argv, const std::string& description,
                               settings& common, const std::vector<number_flag>& own,
                               const std::vector<file_flag>& files) {
  millrace::pool_options& pool = common.pool;
  auto keep_alive = std::chrono::duration_cast<std::chrono::milliseconds>(pool.keep_alive);

  CLI::App app(description);
  add_flags(
      app, {
               flag("--port", "Port on 127.0.0.1; 0 picks a free one", 0, 65'535, common.port),
               optional_flag<std::size_t>("--core", "Threads that stay (default: the CPUs, at most --max)", 0,
                                          millrace::thread_limit, pool.core_threads),
               optional_flag<std::size_t>("--max", "The most threads (default: --core)", 1,
                                          millrace::thread_limit, pool.max_threads),
               flag("--queue", "Tasks that may wait for a thread", 0, 1'000'000, pool.queue_capacity),
               flag("--keep-alive-ms", "Idle time after which a thread above --core leaves", 0, day_in_ms,
                    keep_alive),
               flag("--max-connections", "Connections held open for clients", 1, 1'000'000,
                    common.max_connections),
               flag("--idle-timeout-ms", "How long a client may keep the server waiting", 1, day_in_ms,
                    common.idle_timeout),
               flag("--stats-ms", "Print the pool's figures this often; 0 for never", 0, day_in_ms,
                    common.stats_period),
           });
  add_growth_flag(app, pool.grow);
  add_flags(app, own);
  for (const file_flag& each : files) {
    // An unset shell variable must not pass for a flag that was left out.
    const auto named = [](const std::string& path) {
      return std::string(path.empty() ? "must name a file" : "");
    };
    app.add_option(each.name, *each.target, each.help)
        ->type_name("FILE")
        ->capture_default_str()
        ->check(named);
  }

  try {
    app.parse(argc, argv);
    if (pool.core_threads && pool.max_threads && *pool.core_threads > *pool.max_threads) {
      throw CLI::ValidationError("--core must not exceed --max");
    }
  } catch (const CLI::ParseError& outcome) {
    return app.exit(outcome) == 0 ? 0 : 2;
  }
  pool.keep_alive = keep_alive;
  return std::nullopt;
}

}  // namespace serving
