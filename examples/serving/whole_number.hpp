#pragma once

#include <cstdint>
#include <string_view>

namespace serving {

/// Reads a decimal number as people type it: spaces around it, a sign and leading zeros are fine. Throws
/// `std::invalid_argument` with what the number must be, worded to follow its name.
std::uint64_t parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most);

}  // namespace serving
