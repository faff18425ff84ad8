#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace millrace::detail {

/// `text` with control characters, quotes and backslashes escaped, so that it cannot break out of a line.
std::string escaped(std::string_view text);
std::string in_quotes(std::string_view text);

/// The `what()` of `error`, if it has one.
std::string message_of(const std::exception_ptr& error);

/// Writes "millrace: " and `line` to stderr in one piece.
void log_line(std::string_view line);

}  // namespace millrace::detail
