#include "http_session.hpp"

#include "log.hpp"
#include "refusal.hpp"

#include <millrace/errors.hpp>
#include <serving/request_reader.hpp>

#include <boost/beast/http/string_body.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/system/system_error.hpp>
#include <exception>
#include <string>
#include <utility>
#include <variant>

namespace ledger {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace json = boost::json;
using boost::system::error_code;
using http::field;
using request_reader = serving::request_reader<http::string_body>;
using serving::response;

constexpr unsigned http_1_1 = 11;

response answer(status code, const json::object& content) {
  response made(code, http_1_1, json::serialize(content) + '\n');
  made.set(field::content_type, "application/json");
  made.set("X-Content-Type-Options", "nosniff");
  return made;
}

response answer(const refusal& reason) {
  response made = answer(reason.code(), {{"error", reason.what()}});
  if (reason.code() == status::service_unavailable) made.set(field::retry_after, "1");
  if (!reason.allow().empty()) made.set(field::allow, reason.allow());
  return made;
}

response answer(const std::vector<statement_line>& lines) {
  json::array accounts;
  for (const statement_line& line : lines) {
    accounts.push_back(json::object{{"name", line.name},
                                    {"balance", line.balance},
                                    {"transfers_out", line.transfers_out},
                                    {"transfers_in", line.transfers_in}});
  }
  return answer(status::ok, {{"accounts", std::move(accounts)}});
}

response answer_with(status code, const char* name, json::value value) {
  return answer(code, {{name, std::move(value)}});
}

refusal as_refusal(serving::answer plain) {
  plain.text.pop_back();
  return {plain.status, plain.text};
}

refusal explain_unreadable(error_code error) {
  return as_refusal(serving::explain_unreadable(error, std::to_string(max_body_bytes) + " bytes"));
}

refusal explain_failure(const service& shared) try { throw; } catch (const refusal& reason) {
  return reason;
} catch (const boost::system::system_error& failure) {
  if (failure.code() == asio::error::timed_out) {
    return {status::gateway_timeout,
            "timed out after " + std::to_string(shared.timeout.count()) + " ms, and changed nothing"};
  }
  if (failure.code() == millrace::errc::saturated) {
    return {status::service_unavailable, "too many requests are waiting, of this tenant or in all"};
  }
  return shared.pool.is_shutdown() ? as_refusal(serving::shutting_down())
                                   : refusal(status::service_unavailable, failure.what());
} catch (const std::exception& failure) {
  return {status::internal_server_error, failure.what()};
}

asio::awaitable<response> perform(const service& shared, const order& wanted) {
  if (const auto* account = std::get_if<open_account>(&wanted)) {
    co_await carry_out(shared, *account);
    co_return answer_with(status::created, "name", json::string(account->name));
  }
  if (const auto* payment = std::get_if<transfer>(&wanted)) {
    const std::int64_t id = co_await carry_out(shared, *payment);
    co_return answer_with(status::created, "id", id);
  }
  if (const auto* summary = std::get_if<statement>(&wanted)) {
    const std::vector<statement_line> lines = co_await carry_out(shared, *summary);
    co_return answer(lines);
  }
  co_return answer_with(status::ok, "healthy", true);
}

/// Reads the rest of a request whose header has come.
asio::awaitable<order> receive_order(serving::connection& client, request_reader& reader) {
  auto& request = reader.request();
  if (reader.has_unknown_coding()) {
    request.keep_alive(false);
    throw refusal(status::bad_request, "the only Transfer-Encoding is chunked");
  }
  if (reader.expects_continue()) co_await client.send("HTTP/1.1 100 Continue\r\n\r\n");
  const error_code error = co_await reader.read_body();
  if (error) throw explain_unreadable(error);
  const std::string_view tenant = request.count("X-Tenant") == 1 ? request["X-Tenant"] : "";
  co_return read_order(request.method_string(), request.target(), tenant, request.body());
}

asio::awaitable<response> respond(serving::connection& client, const service& shared,
                                  request_reader& reader) {
  try {
    const order wanted = co_await receive_order(client, reader);
    client.set_served(true);
    co_return co_await perform(shared, wanted);
  } catch (const std::exception&) {
    co_return answer(explain_failure(shared));
  }
}

void log_answer(const http::request<http::string_body>& request, const response& reply) {
  // As JSON strings, so that a client cannot forge a line.
  std::string text = "answered " + std::to_string(reply.result_int()) + " to " +
                     json::serialize(request.target()) + " of " + json::serialize(request["X-Tenant"]);
  if (reply.result_int() >= 400) text += ": " + reply.body().substr(0, reply.body().size() - 1);
  log(text);
}

}  // namespace

asio::awaitable<void> serve_http(serving::connection& client, const service& shared, std::uint64_t& last_id) {
  for (bool keep_alive = true; keep_alive;) {
    request_reader reader(client, max_body_bytes);
    const error_code error = co_await reader.read_header();
    if (error && !reader.has_begun()) co_return;

    const std::uint64_t id = ++last_id;
    const auto scope = request_id.set(id);
    response reply;
    if (error) {
      reply = answer(explain_unreadable(error));
    } else {
      reply = co_await respond(client, shared, reader);
      reply.version(reader.request().version());
    }
    log_answer(reader.request(), reply);

    keep_alive = !error && reader.is_done() && reader.request().keep_alive() && !client.stopping();
    reply.keep_alive(keep_alive);
    reply.set("X-Request-Id", std::to_string(id));
    reply.prepare_payload();
    if (reader.request().method() == http::verb::head) reply.body().clear();
    const std::string bytes = serving::serialized(reply);
    client.set_served(false);
    const bool sent = co_await client.send(bytes);
    if (!sent) co_return;
  }
  co_await client.finish();
}

}  // namespace ledger
