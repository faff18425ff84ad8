#include "http_session.hpp"

#include "digest.hpp"
#include "request_reader.hpp"
#include "routes.hpp"

#include <millrace/errors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>

namespace hashing {
namespace {

using http::status;
using serving::connection;
using serving::response;

constexpr char first_byte_of_any_reply = 'H';

answer explain_unreadable(error_code error) {
  return serving::explain_unreadable(error, std::to_string(max_body_mib) + " MiB");
}

answer explain_unhashed(const std::exception_ptr& failure, const service& shared) {
  if (shared.pool.is_shutdown()) return serving::shutting_down();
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
  if (!hex)
    co_return serving::shutting_down();  // The client is still there, so it was the pool that stopped.
  co_return answer{status::ok, std::move(*hex)};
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
  if (order != nullptr) request.body().keep_within(shared.upload_memory);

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
asio::awaitable<std::optional<response>> next_reply(connection& client, service& shared) {
  request_reader reader(client, max_body_mib * mebibyte);
  const error_code error = co_await reader.read_header();
  if (error && !reader.has_begun()) co_return std::nullopt;

  std::optional<answer> content;
  if (error) {
    content = explain_unreadable(error);
  } else {
    content = co_await answer_request(client, shared, reader);
  }
  if (!content) co_return std::nullopt;
  response reply = serving::to_response(std::move(*content), reader.request());
  reply.keep_alive(!error && reader.is_done() && reader.request().keep_alive() && !client.stopping());
  co_return reply;
}

}  // namespace

asio::awaitable<void> serve_http(connection& client, service& shared) {
  for (bool keep_alive = true; keep_alive;) {
    const std::optional<response> reply = co_await next_reply(client, shared);
    if (!reply) co_return;
    const std::string bytes = serving::serialized(*reply);
    const bool sent = co_await client.send(bytes);
    if (!sent) co_return;
    keep_alive = reply->keep_alive();
  }
  co_await client.finish();
}

}  // namespace hashing
