#pragma once

#include "limits.hpp"
#include "upload.hpp"

#include <serving/connection.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/optional/optional.hpp>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hashing {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

/// Has Beast parse a body into an `upload`.
struct upload_body {
  using value_type = upload;

  class reader {
   public:
    template <class Header>
    reader(Header& /*header*/, upload& body) : body_(body) {}

    static void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
    static void finish(error_code& error) { error = {}; }

    template <class Buffers>
    std::size_t put(const Buffers& buffers, error_code& error) {
      for (const asio::const_buffer bytes : boost::beast::buffers_range_ref(buffers)) {
        body_.append({static_cast<const char*>(bytes.data()), bytes.size()});
      }
      error = {};
      return asio::buffer_size(buffers);
    }

   private:
    upload& body_;
  };
};

/// Reads one request: its header, then its body, each within the idle timeout.
class request_reader {
 public:
  explicit request_reader(serving::connection& client) : client_(client) {
    parser_.header_limit(max_header_bytes);
    parser_.body_limit(max_body_mib * mebibyte);
  }

  asio::awaitable<error_code> read_header() { return read_until(&parser::is_header_done); }
  asio::awaitable<error_code> read_body() { return read_until(&parser::is_done); }

  [[nodiscard]] http::request<upload_body>& request() { return parser_.get(); }
  [[nodiscard]] bool has_begun() const { return parser_.got_some(); }
  [[nodiscard]] bool is_done() const { return parser_.is_done(); }

 private:
  using parser = http::request_parser<upload_body>;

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

  serving::connection& client_;
  parser parser_;
  bool body_begun_ = false;
};

}  // namespace hashing
