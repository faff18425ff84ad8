#include "routes.hpp"

#include "json_output.hpp"
#include "page.hpp"

#include <millrace/detail/utf8.hpp>
#include <millrace/settings.hpp>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdio>
#include <exception>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::admin_detail {
namespace {

const page_file* find_page_file(std::string_view path) {
  const auto files = page_files();
  const auto found = std::ranges::find(files, path, &page_file::path);
  return found == files.end() ? nullptr : &*found;
}

void require_read(const request& asked, const std::string& allowed = "GET, HEAD") {
  if (asked.method == "GET" || asked.method == "HEAD") return;
  throw refusal(status::method_not_allowed, "this path takes only " + allowed, {{"Allow", allowed}});
}

std::string percent_decoded(std::string_view text) try {
  std::string decoded;
  for (auto mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    decoded += text.substr(0, mark);
    const std::string_view digits = text.substr(mark + 1, 2);
    if (digits.empty()) throw boost::algorithm::not_enough_input();
    boost::algorithm::unhex(digits, std::back_inserter(decoded));
    text.remove_prefix(mark + 3);
  }
  return decoded += text;
} catch (const boost::algorithm::hex_decode_error&) {
  throw refusal(status::bad_request,
                "in a pool's name, % needs two hexadecimal digits; write % itself as %25");
}

pool_control find_pool(const pool_registry& pools, std::string_view segment) {
  const std::string name = percent_decoded(segment);
  if (const auto pool = pools.find(name)) return *pool;
  throw refusal(status::not_found, "no pool is named " + json_string(name));
}

/// The change has been made, so the client must hear that it has, and the record must not be lost.
void audit(const admin_change& change, const change_callback& on_change) {
  if (!on_change) return;
  std::string cause = "an unknown exception";
  try {
    on_change(change);
    return;
  } catch (const std::exception& error) {
    cause = json_string(error.what());
  } catch (...) {  // Ignored: it is reported below, and has nothing more to tell.
  }
  std::fputs(("millrace: " + to_string(change) + "; on_change threw " + cause + '\n').c_str(), stderr);
}

response patch(pool_control pool, const request& asked, instances& known, const change_callback& on_change) {
  admin_change change{.client = asked.client, .before = pool.config()};
  try {
    apply_settings(pool, asked.body);
  } catch (const std::invalid_argument& error) {
    throw refusal(status::bad_request, error.what());
  }
  change.after = pool.config();
  audit(change, on_change);
  return json_response(pool, known);
}

response dump(const pool_control& pool, const request& asked) {
  std::vector<std::string> parameters;
  boost::algorithm::split(parameters, asked.query, [](char letter) { return letter == '&'; });
  const auto has = [&](std::string_view wanted) { return std::ranges::count(parameters, wanted) > 0; };
  const pool_dump taken = pool.dump({.stacks = has("stacks=1")});
  if (has("format=json") || asked.accept.starts_with("application/json")) return json_response(taken);
  return {.content_type = "text/plain; charset=utf-8", .body = detail::valid_utf8(to_string(taken))};
}

}  // namespace

bool is_page_file(const request& asked) { return find_page_file(asked.path) != nullptr; }

response route(const request& asked, const prometheus_collector& pools, instances& known,
               const change_callback& on_change) {
  std::string_view path = asked.path;
  if (const page_file* file = find_page_file(path)) {
    require_read(asked);
    return {.content_type = std::string(file->content_type), .body = std::string(file->content)};
  }
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/metrics") {
    require_read(asked);
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = pools.text()};
  }
  if (path == "/pools") {
    require_read(asked);
    return json_response(pools.pools(), known);
  }
  if (path == "/limiters") {
    require_read(asked);
    return json_response(pools.limiters());
  }
  if (constexpr std::string_view prefix = "/pools/"; path.starts_with(prefix)) {
    path.remove_prefix(prefix.size());
    // Split before decoding, so that a name may hold a slash.
    const std::string_view name = path.substr(0, path.find('/'));
    const std::string_view rest = path.substr(name.size());
    if (rest.empty()) {
      if (asked.method == "PATCH") return patch(find_pool(pools, name), asked, known, on_change);
      require_read(asked, "GET, HEAD, PATCH");
      return json_response(find_pool(pools, name), known);
    }
    if (rest == "/settings") {
      require_read(asked);
      return {.content_type = "application/json", .body = settings_json(find_pool(pools, name).config())};
    }
    if (rest == "/dump") {
      require_read(asked);
      return dump(find_pool(pools, name), asked);
    }
  }
  throw refusal(status::not_found,
                "no such path; try /, /metrics, /limiters, /pools, /pools/NAME, /pools/NAME/settings or "
                "/pools/NAME/dump");
}

}  // namespace millrace::admin_detail
