#include <serving/admin_port.hpp>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <cstddef>
#include <fstream>
#include <iostream>
#include <locale>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace serving {
namespace {

/// No message quotes the file's contents, which may be the secret.
std::string read_token(const std::string& file) {
  constexpr std::size_t most_bytes = 4096;  // Half of a request's header, which must hold the token.
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string flag = "--admin-token-file " + file;

  std::string token(most_bytes + 1, '\0');
  std::ifstream input(file, std::ios::binary);
  input.read(token.data(), static_cast<std::streamsize>(token.size()));
  if (!input.is_open() || input.bad()) throw std::system_error(errno, std::generic_category(), flag);
  token.resize(static_cast<std::size_t>(input.gcount()));
  if (token.size() > most_bytes) throw std::runtime_error(flag + ": the file is longer than 4 KiB");

  if (token.starts_with(byte_order_mark)) token.erase(0, byte_order_mark.size());
  boost::algorithm::trim(token, std::locale::classic());
  // The admin server would take an empty token to mean that none is needed.
  if (token.empty()) throw std::runtime_error(flag + ": the file is empty");
  if (!std::ranges::all_of(token, [](char letter) { return std::isgraph(letter, std::locale::classic()); })) {
    throw std::runtime_error(flag + ": the token must be one line of printable ASCII, with no spaces");
  }
  return token;
}

}  // namespace

std::unique_ptr<millrace::admin_server> open_admin_port(const admin_settings& chosen) {
  if (!chosen.port) return nullptr;
  return std::make_unique<millrace::admin_server>(millrace::admin_options{
      .port = *chosen.port,
      .token = chosen.token_file.empty() ? "" : read_token(chosen.token_file),
      .on_change = [](const millrace::admin_change& change) { std::cerr << to_string(change) + '\n'; }});
}

std::string announcement(const millrace::admin_server& admin, const millrace::pool_control& pool) {
  return "admin page at " + admin.url() + "#pool=" + pool.name() + '\n';
}

}  // namespace serving
