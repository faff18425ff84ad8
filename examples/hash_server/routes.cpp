#include "routes.hpp"

#include <serving/whole_number.hpp>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace hashing {
namespace {

using boost::beast::http::status;

std::pair<std::string_view, std::string_view> split_at(char separator, std::string_view text) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

// Clients that believe they talk to a proxy send the whole URL.
std::string_view without_origin(std::string_view target) {
  constexpr std::string_view scheme = "http://";
  if (!target.starts_with(scheme)) return target;
  return target.substr(std::min(target.find('/', scheme.size()), target.size()));
}

std::string form_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    if (digits.empty()) throw boost::algorithm::not_enough_input();
    boost::algorithm::unhex(digits, std::back_inserter(plain));
    at += digits.size();
  }
  return plain;
}

std::variant<answer, hash_order> read_order(std::string_view query, std::uint64_t max_rounds) try {
  std::optional<std::uint64_t> rounds;
  while (!query.empty()) {
    std::string_view parameter;
    std::tie(parameter, query) = split_at('&', query);
    if (parameter.empty()) continue;
    const auto [name, value] = split_at('=', parameter);
    // Passing over a misspelt name would answer with the wrong hash.
    if (form_decoded(name) != "rounds") {
      return answer{status::bad_request,
                    "unknown parameter \"" + std::string(name) + "\": the only one is rounds\n"};
    }
    const std::uint64_t given = serving::parse_whole_number(form_decoded(value), 1, max_rounds);
    if (rounds && rounds != given)
      return answer{status::bad_request, "rounds is given twice, with different values\n"};
    rounds = given;
  }
  return hash_order{rounds.value_or(1)};
} catch (const std::invalid_argument& mistake) {
  return answer{status::bad_request, std::string("rounds ") + mistake.what() + '\n'};
} catch (const boost::algorithm::hex_decode_error&) {
  return answer{status::bad_request, "the query has a % without two hex digits after it\n"};
}

}  // namespace

std::variant<answer, hash_order> route(std::string_view method, std::string_view target,
                                       std::uint64_t max_rounds) {
  const auto [path, query] = split_at('?', without_origin(target));
  if (path == "/hash") {
    if (method == "POST") return read_order(query, max_rounds);
    return answer{status::method_not_allowed, "/hash takes POST, with the bytes to hash as the body\n",
                  "POST"};
  }
  if (path == "/health") {
    if (method == "GET" || method == "HEAD") return answer{status::ok, "ok\n"};
    return answer{status::method_not_allowed, "/health takes GET\n", "GET, HEAD"};
  }
  return answer{status::not_found, "no such route: there are POST /hash?rounds=N and GET /health\n"};
}

}  // namespace hashing
