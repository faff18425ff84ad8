#include "http_session.hpp"

#include "digest.hpp"
#include "request_reader.hpp"
#include "routes.hpp"

#include <millrace/errors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <exception>
#include <optional>
#include <sstream>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>

namespace hashing {
namespace {

using http::field;
using http::status;
using serving::connection;

constexpr unsigned http_1_1 = 11;
constexpr char first_byte_of_any_reply = 'H';

struct reply {
  answer content;
  bool keep_alive = false;
  unsigned version = http_1_1;
  bool header_only = false;
};

std::string serialized(const reply& outgoing) {
  http::response<http::string_body> response(outgoing.content.status, outgoing.version,
                                             outgoing.content.text);
  response.set(field::content_type, "text/plain; charset=utf-8");
  response.set("X-Content-Type-Options", "nosniff");
  if (response.result() == status::service_unavailable) response.set(field::retry_after, "1");
  if (!outgoing.content.allow.empty()) response.set(field::allow, outgoing.content.allow);
  response.keep_alive(outgoing.keep_alive);
  response.prepare_payload();
  std::ostringstream bytes;
  bytes << response.base();
  if (!outgoing.header_only) bytes << response.body();
  return std::move(bytes).str();
}

answer shutting_down() { return {status::service_unavailable, "the server is shutting down\n"}; }

answer explain_unreadable(error_code error) {
  if (error == http::error::body_limit) {
    return {status::payload_too_large,
            "the body is over the limit of " + std::to_string(max_body_mib) + " MiB\n"};
  }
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

answer explain_unhashed(const std::exception_ptr& failure, const service& shared) {
  if (shared.pool.is_shutdown()) return shutting_down();
  try {
    std::rethrow_exception(failure);
  } catch (const millrace::rejected_execution& refusal) {
    return {status::service_unavailable, std::string(refusal.what()) + '\n'};
  } catch (const std::exception& error) {
    return {status::internal_server_error, std::string(error.what()) + '\n'};
  }
}

// If the client leaves first, `||` cancels the task: one that waits is dropped, and one that runs gets a stop
// request. Either way this resumes only when the task is over, so the task may refer to `body`.
asio::awaitable<std::optional<answer>> hash_for(connection& client, service& shared, const upload& body,
                                                hash_order order) {
  using asio::experimental::awaitable_operators::operator||;

  // Named, because GCC 12 destroys a temporary inside co_await twice.
  millrace::task_options options{.name = "hash", .max_wait = shared.limit.max_wait};
  auto job = [&body, order](const std::stop_token& stop) {
    return sha256_hex(body.blocks(), order.rounds, stop);
  };
  // With as_tuple a refusal is a result. As an exception, it would leave `||` waiting for the client to go.
  auto hashed = shared.pool.submit(std::move(options), job, asio::as_tuple(asio::use_awaitable));

  client.set_served(true);
  auto first = co_await (std::move(hashed) || client.wait_until_gone(first_byte_of_any_reply));
  client.set_served(false);

  if (first.index() != 0) co_return std::nullopt;
  auto& [failure, hex] = std::get<0>(first);
  if (failure) co_return explain_unhashed(failure, shared);
  co_return answer{status::ok, std::move(hex)};
}

// Empty if the client has gone.
asio::awaitable<std::optional<answer>> answer_request(connection& client, service& shared,
                                                      request_reader& reader) {
  http::request<upload_body>& request = reader.request();
  if (reader.has_unknown_coding()) {
    request.keep_alive(false);
    co_return answer{status::not_implemented, "the only Transfer-Encoding is chunked\n"};
  }

  auto wanted = route(request.method_string(), request.target(), shared.limit.max_rounds);
  const hash_order* const order = std::get_if<hash_order>(&wanted);
  if (order != nullptr) request.body().keep_within(shared.free_upload_bytes);

  if (reader.expects_continue()) {
    if (order == nullptr) co_return std::get<answer>(std::move(wanted));
    const bool invited = co_await client.send("HTTP/1.1 100 Continue\r\n\r\n");
    if (!invited) co_return std::nullopt;
  }

  // A body that is not wanted is read all the same, so that the connection can stay open.
  const error_code error = co_await reader.read_body();
  if (error) co_return explain_unreadable(error);
  if (order == nullptr) co_return std::get<answer>(std::move(wanted));
  if (!request.body().is_whole()) {
    co_return answer{status::service_unavailable, "other uploads hold all the memory for uploads\n"};
  }
  co_return co_await hash_for(client, shared, request.body(), *order);
}

// The request is freed before its reply is sent, so a client that is slow to read holds no upload memory.
asio::awaitable<std::optional<reply>> next_reply(connection& client, service& shared) {
  request_reader reader(client, max_header_bytes, max_body_mib * mebibyte);
  const error_code error = co_await reader.read_header();
  if (error && !reader.has_begun()) co_return std::nullopt;
  if (error) co_return reply{explain_unreadable(error)};

  std::optional<answer> content = co_await answer_request(client, shared, reader);
  if (!content) co_return std::nullopt;
  const http::request<upload_body>& request = reader.request();
  co_return reply{.content = std::move(*content),
                  .keep_alive = reader.is_done() && request.keep_alive() && !client.stopping(),
                  .version = request.version(),
                  .header_only = request.method() == http::verb::head};
}

}  // namespace

asio::awaitable<void> serve_http(connection& client, service& shared) {
  for (bool keep_alive = true; keep_alive;) {
    const std::optional<reply> outgoing = co_await next_reply(client, shared);
    if (!outgoing) co_return;
    const std::string bytes = serialized(*outgoing);
    const bool sent = co_await client.send(bytes);
    if (!sent) co_return;
    keep_alive = outgoing->keep_alive;
  }
  co_await client.finish();
}

}  // namespace hashing
