#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace serving {

/// The most that a flag for a duration takes.
inline constexpr std::uint64_t day_in_ms = 86'400'000;

struct number_flag {
  std::string name, help;
  std::uint64_t least = 0, most = 0;
  std::optional<std::uint64_t> initial{};  ///< Shown by --help.
  std::function<void(std::uint64_t)> store{};
};

/// `store` throws `std::invalid_argument` with what the text must be, worded to follow the flag's name.
struct text_flag {
  std::string name, help, type, initial;
  std::function<void(const std::string&)> store;
};

/// A flag that names a file. What `target` holds now is the default.
text_flag file_flag(const std::string& name, std::string help, std::string& target);

/// A flag that sets a number or a duration. What `target` holds now is the default.
template <class T>
number_flag flag(std::string name, std::string help, std::uint64_t least, std::uint64_t most, T& target) {
  return {std::move(name),
          std::move(help),
          least,
          most,
          static_cast<std::uint64_t>(target / T{1}),
          [&target](std::uint64_t value) { target = static_cast<T>(value); }};
}

/// A flag with no default, in units of `Unit`.
template <class Unit, class T>
number_flag optional_flag(std::string name, std::string help, std::uint64_t least, std::uint64_t most,
                          std::optional<T>& target) {
  return {std::move(name), std::move(help),
          least,           most,
          std::nullopt,    [&target](std::uint64_t value) { target = static_cast<Unit>(value); }};
}

/// After --help or a mistake, it has printed what there is to say and returns the exit status.
std::optional<int> parse_flags(int argc, const char* const* argv, const std::string& description,
                               const std::vector<number_flag>& numbers,
                               const std::vector<text_flag>& texts = {});

}  // namespace serving
