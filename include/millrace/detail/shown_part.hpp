#pragma once

#include <string>
#include <string_view>

namespace millrace::detail {

/// `text`, cut between two characters if it is longer than `shown_text_limit`.
std::string shown_part(std::string_view text);

}  // namespace millrace::detail
