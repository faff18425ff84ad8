#pragma once

#include <millrace/options.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace serving {

/// What every server's flags decide.
struct settings {
  std::uint16_t port = 0;
  millrace::pool_options pool{};
  std::size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds stats_period{0};  ///< Zero for no live figures.
};

}  // namespace serving
