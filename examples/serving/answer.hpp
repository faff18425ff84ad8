#pragma once

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/system/error_code.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace serving {

inline constexpr std::uint32_t max_header_bytes = 8192;

using response = boost::beast::http::response<boost::beast::http::string_body>;

struct answer {
  boost::beast::http::status status{};
  std::string text{};
  std::string_view allow{};  ///< For a 405.
};

answer shutting_down();

/// The answer to a request that could not be read. `body_limit` includes its unit.
answer explain_unreadable(boost::system::error_code error, std::string_view body_limit);

/// As plain text, with its length. The answer to HEAD has no body.
response to_response(answer content, const boost::beast::http::request_header<>& asked);

/// The header and the body as they are, whatever length the header gives.
std::string serialized(const response& reply);

}  // namespace serving
