#include <serving/whole_number.hpp>

#include <charconv>
#include <memory>
#include <stdexcept>
#include <string>

namespace serving {

std::uint64_t parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (text.empty()) throw std::invalid_argument("must not be empty");

  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  std::uint64_t value = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error == std::errc::invalid_argument || end != last) {
    throw std::invalid_argument(
        "must be a whole number in digits alone, with no separator, exponent or unit");
  }
  if (error != std::errc{} || (negative && value != 0) || value < least || value > most) {
    throw std::invalid_argument("must be from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return value;
}

}  // namespace serving
