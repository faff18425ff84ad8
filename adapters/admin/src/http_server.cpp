#include "http_server.hpp"

#include "json_output.hpp"

#include <algorithm>
#include <array>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/date_time/c_time.hpp>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <exception>
#include <iomanip>
#include <list>
#include <locale>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>

namespace millrace::admin_detail {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;
using request_parser = http::request_parser<http::string_body>;

constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

auto into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

asio::ip::address parse_address(const std::string& text) {
  if (text == "localhost") return asio::ip::address_v4::loopback();
  error_code error;
  auto address = asio::ip::make_address(text, error);
  if (error) throw std::invalid_argument("millrace: address " + json_string(text) + " is not an IP address");
  return address;
}

std::string authority_of(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return (endpoint.address().is_v6() ? '[' + address + ']' : address) + ':' + std::to_string(endpoint.port());
}

/// Takes "http://authority" off the front of a target in absolute form, and returns the authority.
std::optional<std::string> take_authority(std::string& target) {
  for (const std::string scheme : {"http://", "https://"}) {
    if (!beast::iequals(target.substr(0, scheme.size()), scheme)) continue;
    const std::size_t end = std::min(target.find_first_of("/?", scheme.size()), target.size());
    std::string authority = target.substr(scheme.size(), end - scheme.size());
    target.erase(0, end);
    if (!target.starts_with('/')) target.insert(target.begin(), '/');
    return authority;
  }
  return std::nullopt;
}

request read_head(const http::request_header<>& head, const std::string& client) {
  const auto joined = [&head](http::field name) {
    std::string values;
    for (auto [field, end] = head.equal_range(name); field != end; ++field) {
      if (!values.empty()) values += ',';
      values.append(field->value().data(), field->value().size());
    }
    return values;
  };
  std::string target(head.target());
  const auto authority = take_authority(target);
  const auto mark = target.find('?');
  return {.client = client,
          .method = std::string(head.method_string()),
          .path = target.substr(0, mark),
          .query = mark == std::string::npos ? "" : target.substr(mark + 1),
          .host = authority.value_or(joined(http::field::host)),  // RFC 9112, section 3.2.2.
          .origin = joined(http::field::origin),
          .authorization = joined(http::field::authorization),
          .accept = joined(http::field::accept)};
}

/// Beast would take the body of any other coding for the next request, or leave it encoded.
bool has_unknown_coding(const http::request_header<>& head) {
  const std::size_t codings = head.count(http::field::transfer_encoding);
  return codings > 1 || (codings == 1 && !beast::iequals(head[http::field::transfer_encoding], "chunked"));
}

void require_one_host(const http::request_header<>& head) {
  const std::size_t hosts = head.count(http::field::host);
  if (hosts == 1 || (hosts == 0 && head.version() < 11)) return;
  throw refusal(status::bad_request, "the request is not valid HTTP: it needs exactly one Host field");
}

/// HTTP/1.0 has no interim answers, so its client would take one for the final answer.
bool awaits_continue(const http::request_header<>& head) {
  return head.version() >= 11 && beast::iequals(head[http::field::expect], "100-continue");
}

std::string current_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::put_time(boost::date_time::c_time::gmtime(&now, &parts), "%a, %d %b %Y %H:%M:%S GMT");
  return text.str();
}

http::response<http::string_body> to_message(response answer, bool keep_alive, bool head_only) {
  http::response<http::string_body> message(answer.code, 11, std::move(answer.body));
  message.set(http::field::date, current_date());
  message.set(http::field::content_type, answer.content_type);
  message.set(http::field::cache_control, "no-store");
  message.set("Content-Security-Policy", content_security_policy);
  message.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : answer.fields) message.set(name, value);
  message.keep_alive(keep_alive);
  message.prepare_payload();
  if (head_only) message.body().clear();
  return message;
}

/// One client's requests, in turn.
class connection {
 public:
  connection(tcp::socket socket, std::string client, const admin_limits& limits)
      : stream_(std::move(socket)),
        client_(std::move(client)),
        limits_(limits),
        buffer_(limits.header_bytes + limits.body_bytes) {}

  /// Reads one request and answers it. False when there are to be no more.
  asio::awaitable<bool> exchange(const http_server::handler& answer) {
    request_parser parser;
    request asked;
    // One deadline for the whole request, so that a trickle of bytes cannot extend it.
    stream_.expires_after(limits_.timeout);
    const error_code unreadable = co_await read(parser, asked);
    if (unreadable && !is_clients_mistake(unreadable)) co_return false;

    const bool keep_alive = !unreadable && parser.get().version() == 11 && parser.get().keep_alive();
    auto message = to_message(
        unreadable ? json_response(explain(unreadable)) : answer_or_refuse(answer, parser.get(), asked),
        keep_alive, is_head(parser));
    error_code error;
    stream_.expires_after(limits_.timeout);
    co_await http::async_write(stream_, message, into(error));
    if (!error && !keep_alive) co_await linger();
    co_return !error && keep_alive;
  }

  void close() { stream_.close(); }

 private:
  asio::awaitable<error_code> read(request_parser& parser, request& asked) {
    parser.header_limit(static_cast<std::uint32_t>(limits_.header_bytes));
    parser.body_limit(limits_.body_bytes);
    error_code error = co_await skip_empty_lines();
    if (error) co_return error;
    const std::size_t head_size = co_await http::async_read_header(stream_, buffer_, parser, into(error));
    // Beast does not count the part of a header that it has already parsed.
    if (head_size > limits_.header_bytes || error == http::error::buffer_overflow) {
      error = http::error::header_limit;
    }
    if (error) co_return error;
    asked = read_head(parser.get(), client_);
    if (has_unknown_coding(parser.get())) co_return http::error::bad_transfer_encoding;

    if (!parser.is_done() && awaits_continue(parser.get())) {
      constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await asio::async_write(stream_, asio::buffer(go_on), into(error));
    }
    if (!error && parser.chunked()) error = co_await buffer_empty_body();
    if (!error && !parser.is_done()) co_await http::async_read(stream_, buffer_, parser, into(error));
    asked.body = std::move(parser.get().body());
    co_return error;
  }

  /// Some clients send a line break after a body. The request's deadline bounds how many are skipped.
  asio::awaitable<error_code> skip_empty_lines() {
    error_code error;
    for (;;) {
      buffer_.consume(std::min(buffered().find_first_not_of("\r\n"), buffer_.size()));
      if (error || buffer_.size() > 0) co_return error;
      const auto room = buffer_.prepare(std::min<std::size_t>(buffer_.max_size(), 512));
      buffer_.commit(co_await stream_.async_read_some(room, into(error)));
    }
  }

  /// Also of a request that was refused while it was read, whose first line may still be in the buffer.
  [[nodiscard]] bool is_head(const request_parser& parser) const {
    const auto method = parser.get().method_string();
    return method.empty() ? buffered().starts_with("HEAD ") : method == "HEAD";
  }

  /// Boost 1.81 fails an assertion if an empty chunked body reaches its parser in pieces.
  asio::awaitable<error_code> buffer_empty_body() {
    constexpr std::string_view empty_body = "0\r\n\r\n";
    error_code error;
    while (!error && buffer_.size() < empty_body.size() && empty_body.starts_with(buffered())) {
      const auto room = buffer_.prepare(empty_body.size() - buffer_.size());
      buffer_.commit(co_await stream_.async_read_some(room, into(error)));
    }
    if (error == asio::error::eof) co_return http::error::partial_message;
    co_return error;
  }

  [[nodiscard]] std::string_view buffered() const noexcept {
    return {static_cast<const char*>(buffer_.data().data()), buffer_.size()};
  }

  /// Closing with input unread resets the connection, which can take the answer with it.
  asio::awaitable<void> linger() {
    error_code error;
    (void)stream_.socket().shutdown(tcp::socket::shutdown_send, error);
    stream_.expires_after(1s);
    std::array<char, 4096> ignored{};
    while (!error) co_await stream_.async_read_some(asio::buffer(ignored), into(error));
  }

  static bool is_clients_mistake(const error_code& error) {
    const error_code clean_end = http::error::end_of_stream;
    return error.category() == clean_end.category() && error != clean_end;
  }

  [[nodiscard]] refusal explain(const error_code& error) const {
    if (error == http::error::header_limit) {
      return {status::request_header_fields_too_large,
              "the header is longer than " + std::to_string(limits_.header_bytes) + " bytes"};
    }
    if (error == http::error::body_limit || error == http::error::buffer_overflow) {
      return {status::payload_too_large,
              "the body is longer than " + std::to_string(limits_.body_bytes) + " bytes"};
    }
    return {status::bad_request, "the request is not valid HTTP: " + error.message()};
  }

  static response answer_or_refuse(const http_server::handler& answer, const http::request_header<>& head,
                                   const request& asked) {
    try {
      require_one_host(head);
      return answer(asked);
    } catch (const refusal& refused) {
      return json_response(refused);
    } catch (const std::exception& error) {
      return json_response(refusal(status::internal_server_error, error.what()));
    }
  }

  beast::tcp_stream stream_;
  std::string client_;
  admin_limits limits_;
  beast::flat_buffer buffer_;
};

}  // namespace

class http_server::listener {
 public:
  listener(const tcp::endpoint& wanted, const admin_limits& limits)
      : limits_(limits),
        acceptor_(listen(context_, wanted)),
        port_(acceptor_.local_endpoint().port()),
        authority_(authority_of(acceptor_.local_endpoint())) {}

  void start(handler answer) {
    answer_ = std::move(answer);
    keep_accepting();
    thread_ = std::thread([this] { run(); });
  }

  void stop() {
    context_.stop();
    thread_.join();
  }

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] const std::string& authority() const noexcept { return authority_; }

 private:
  static tcp::acceptor listen(asio::io_context& context, const tcp::endpoint& endpoint) {
    try {
      return {context, endpoint};
    } catch (const boost::system::system_error& error) {
      throw boost::system::system_error(error.code(), "millrace: cannot listen on " + authority_of(endpoint));
    }
  }

  /// Running out of memory must not let the server end the program that it watches.
  void run() noexcept {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        std::fprintf(stderr, "millrace: the admin server carries on after an error: %s\n", error.what());
      }
    }
  }

  void keep_accepting() {
    asio::co_spawn(context_, accept(), [this](const std::exception_ptr&) { keep_accepting(); });
  }

  /// Ends only by an exception.
  asio::awaitable<void> accept() {
    asio::steady_timer pause(context_);
    for (;;) {
      error_code error;
      tcp::endpoint client;
      tcp::socket socket(context_);
      co_await acceptor_.async_accept(socket, client, into(error));
      if (error) {  // Out of descriptors, most likely; trying again at once would spin.
        pause.expires_after(100ms);
        co_await pause.async_wait(into(error));
      } else {
        admit(std::make_shared<connection>(std::move(socket), authority_of(client), limits_));
      }
    }
  }

  /// At the limit the stalest connection goes, so that clients who hold theirs cannot lock an operator out.
  void admit(const std::shared_ptr<connection>& newcomer) {
    if (open_.size() >= limits_.connections) {
      open_.front()->close();
      open_.pop_front();
    }
    open_.push_back(newcomer);
    asio::co_spawn(context_, serve(newcomer),
                   [this, newcomer](const std::exception_ptr&) { open_.remove(newcomer); });
  }

  asio::awaitable<void> serve(std::shared_ptr<connection> client) {
    for (;;) {
      const bool wants_more = co_await client->exchange(answer_);
      if (!wants_more || open_.remove(client) == 0) co_return;
      open_.push_back(client);
    }
  }

  admin_limits limits_;
  handler answer_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  std::uint16_t port_;
  std::string authority_;
  std::list<std::shared_ptr<connection>> open_;  // Longest without an answer first. Touched only by thread_.
  std::thread thread_;
};

bool is_loopback(const std::string& address) { return parse_address(address).is_loopback(); }

http_server::http_server(const std::string& address, std::uint16_t port, const admin_limits& limits)
    : listener_(std::make_unique<listener>(tcp::endpoint(parse_address(address), port), limits)) {}

http_server::~http_server() = default;

void http_server::start(handler answer) { listener_->start(std::move(answer)); }

void http_server::stop() { listener_->stop(); }

std::uint16_t http_server::port() const noexcept { return listener_->port(); }

const std::string& http_server::authority() const noexcept { return listener_->authority(); }

}  // namespace millrace::admin_detail
