#pragma once

#include <millrace/options.hpp>
#include <serving/flags.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace serving {

struct admin_settings {
  bool offered = false;  ///< Whether the server has the flags --admin-port and --admin-token-file.
  std::optional<std::uint16_t> port{};
  std::string token_file{};
};

/// What every server's flags decide.
struct settings {
  std::uint16_t port = 0;
  millrace::pool_options pool{};
  std::size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds grace = std::chrono::seconds(20);
  std::chrono::milliseconds stats_period{0};  ///< Zero for no live figures.
  admin_settings admin{};
};

/// parse_flags() for the flags of `common`, and the server's `own`.
std::optional<int> parse_settings(int argc, const char* const* argv, const std::string& description,
                                  settings& common, const std::vector<number_flag>& own,
                                  std::vector<text_flag> files = {});

}  // namespace serving
