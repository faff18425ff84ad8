#include <serving/flags.hpp>
#include <serving/whole_number.hpp>

#include <CLI/CLI.hpp>
#include <stdexcept>

namespace serving {
namespace {

void add_flag(CLI::App& app, const text_flag& added) {
  const auto read = [added](const std::string& text) {
    try {
      added.store(text);
    } catch (const std::invalid_argument& mistake) {
      throw CLI::ValidationError(added.name + " " + mistake.what());
    }
  };
  app.add_option_function<std::string>(added.name, read, added.help)
      ->type_name(added.type)
      ->default_str(added.initial);
}

}  // namespace

text_flag file_flag(const std::string& name, std::string help, std::string& target) {
  return {name, std::move(help), "FILE", target, [name, &target](const std::string& path) {
            // An unset shell variable must not pass for a flag that was left out.
            if (path.empty()) throw CLI::ValidationError(name, "must name a file");
            target = path;
          }};
}

std::optional<int> parse_flags(int argc, const char* const* argv, const std::string& description,
                               const std::vector<number_flag>& numbers, const std::vector<text_flag>& texts) {
  CLI::App app(description);
  for (const number_flag& each : numbers) {
    // As text, because CLI11 would read 010 as eight and -1 as a huge number.
    const auto store = [&each](const std::string& text) {
      each.store(parse_whole_number(text, each.least, each.most));
    };
    add_flag(app, {each.name, each.help, "N", each.initial ? std::to_string(*each.initial) : "", store});
  }
  for (const text_flag& each : texts) add_flag(app, each);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& outcome) {
    return app.exit(outcome) == 0 ? 0 : 2;
  }
  return std::nullopt;
}

}  // namespace serving
