#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Nothing here depends on the locale.
namespace millrace::cron_detail {

inline constexpr std::string_view digits = "0123456789";
inline constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// With ASCII for the spaces, dashes and quotes that web pages and word processors put in its place.
std::string in_plain_characters(std::string_view text);

/// Without the blanks, and one pair of quotes, around it.
std::string_view unwrapped(std::string_view text) noexcept;

std::vector<std::string_view> words_of(std::string_view text);

/// What comes before the first `mark` and, if there is one, what comes after it.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text, char mark) noexcept;

/// The longest start of `text` that is made of `characters`.
std::string_view leading(std::string_view text, std::string_view characters) noexcept;

std::string lower_case(std::string_view text);

std::optional<unsigned> whole_number(std::string_view text) noexcept;

/// `text` in quotes, with all but printable ASCII escaped, so that a look-alike shows for what it is.
std::string in_quotes(std::string_view text);

}  // namespace millrace::cron_detail
