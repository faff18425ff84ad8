#pragma once

#include <millrace/dump.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace millrace::detail {

struct resolved_frame {
  stack_frame shown;
  /// The full name of the compiled function. It is another than `shown` if that was inlined.
  std::string symbol;
};

/// Adds the frames at that address, innermost first: those that were inlined, and then the one that holds
/// them. Thread-safe. The first call reads the program's debug information.
void resolve_address(std::uintptr_t address, std::vector<resolved_frame>& frames);

}  // namespace millrace::detail
