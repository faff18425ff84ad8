#pragma once

#include <serving/answer.hpp>
#include <serving/connection.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace serving {

namespace http = boost::beast::http;

/// Reads one request: its header, then its body, each within the idle timeout.
template <class Body>
class request_reader {
 public:
  request_reader(connection& client, std::uint64_t max_body_bytes) : client_(client) {
    parser_.header_limit(max_header_bytes);
    parser_.body_limit(max_body_bytes);
  }

  asio::awaitable<error_code> read_header() { return read_until(&parser::is_header_done); }
  asio::awaitable<error_code> read_body() { return read_until(&parser::is_done); }

  [[nodiscard]] http::request<Body>& request() { return parser_.get(); }
  [[nodiscard]] bool has_begun() const { return parser_.got_some(); }
  [[nodiscard]] bool is_done() const { return parser_.is_done(); }

  /// Beast would take the body of any other coding than chunked for the next request, or leave it encoded.
  [[nodiscard]] bool has_unknown_coding() const {
    const auto& header = parser_.get();
    const std::size_t codings = header.count(http::field::transfer_encoding);
    return codings > 1 ||
           (codings == 1 && !boost::beast::iequals(header[http::field::transfer_encoding], "chunked"));
  }

  /// Whether the client waits for "100 Continue" before it sends the body.
  [[nodiscard]] bool expects_continue() const {
    constexpr unsigned http_1_1 = 11;
    const auto& header = parser_.get();
    return !is_done() && header.version() >= http_1_1 &&
           boost::beast::iequals(header[http::field::expect], "100-continue");
  }

 private:
  using parser = http::request_parser<Body>;

  asio::awaitable<error_code> read_until(bool (parser::*reached)() const) {
    client_.renew_deadline();
    error_code error;
    while (!error && !(parser_.*reached)()) {
      error = parse_some();
      if (error == http::error::need_more) error = co_await client_.receive();
    }
    co_return error;
  }

  error_code parse_some() {
    // Some clients send a blank line after a body.
    while (!has_begun() && client_.input().starts_with("\r\n")) client_.consume(2);
    const std::string_view input = client_.input();
    if (input.empty() || (!has_begun() && input == "\r")) return http::error::need_more;

    // Boost 1.81 fails an assertion if an empty chunked body reaches it in pieces. No chunked body is
    // shorter.
    constexpr std::string_view empty_body = "0\r\n\r\n";
    const bool in_body = parser_.is_header_done();
    if (in_body && !body_begun_ && parser_.chunked() && input.size() < empty_body.size())
      return http::error::need_more;

    error_code error;
    const std::size_t parsed = parser_.put(asio::buffer(input), error);
    client_.consume(parsed);
    if (in_body && parsed > 0) body_begun_ = true;
    return error;
  }

  connection& client_;
  parser parser_;
  bool body_begun_ = false;
};

}  // namespace serving
