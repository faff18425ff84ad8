#include <serving/answer.hpp>

#include <boost/asio/error.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>
#include <utility>

namespace serving {

namespace asio = boost::asio;
namespace http = boost::beast::http;

answer shutting_down() { return {http::status::service_unavailable, "the server is shutting down\n"}; }

answer explain_unreadable(boost::system::error_code error, std::string_view body_limit) {
  using http::status;
  if (error == http::error::body_limit)
    return {status::payload_too_large, "the body is over the limit of " + std::string(body_limit) + '\n'};
  if (error == http::error::header_limit || error == asio::error::no_buffer_space) {
    return {status::request_header_fields_too_large,
            "the header is over the limit of " + std::to_string(max_header_bytes) + " bytes\n"};
  }
  if (error == asio::error::timed_out)
    return {status::request_timeout, "the request took too long to arrive\n"};
  if (error == asio::error::shut_down) return shutting_down();
  if (error == asio::error::eof) return {status::bad_request, "the request is incomplete\n"};
  return {status::bad_request, "malformed request: " + error.message() + '\n'};
}

response to_response(answer content, const http::request_header<>& asked) {
  response made(content.status, asked.version(), std::move(content.text));
  made.set(http::field::content_type, "text/plain; charset=utf-8");
  made.set("X-Content-Type-Options", "nosniff");
  if (content.status == http::status::service_unavailable) made.set(http::field::retry_after, "1");
  if (!content.allow.empty()) made.set(http::field::allow, content.allow);
  made.prepare_payload();
  if (asked.method() == http::verb::head) made.body().clear();
  return made;
}

std::string serialized(const response& reply) {
  std::ostringstream bytes;
  bytes << reply.base() << reply.body();
  return std::move(bytes).str();
}

}  // namespace serving
