#pragma once

#include <millrace/cron.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

namespace millrace::test {

inline std::string refusal(std::string_view expression, std::string_view zone = "UTC") {
  try {
    static_cast<void>(cron(expression, zone));
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace millrace::test
