#include "access.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cstddef>
#include <locale>
#include <string>

namespace millrace::admin_detail {
namespace {

bool same_word(std::string_view left, std::string_view right) {
  return boost::algorithm::iequals(left, right, std::locale::classic());
}

/// Takes as long for a near guess as for a wild one.
bool matches_secret(std::string_view guess, std::string_view secret) {
  volatile bool differs = guess.size() != secret.size();
  for (std::size_t index = 0; index < guess.size(); ++index) {
    differs = (static_cast<int>(differs) | (guess[index] ^ secret[index % secret.size()])) != 0;
  }
  return !differs;
}

}  // namespace

void require_token(const request& asked, std::string_view token) {
  constexpr std::string_view scheme = "Bearer ";
  std::string_view offered = asked.authorization;
  const bool is_bearer = same_word(offered.substr(0, scheme.size()), scheme);
  if (is_bearer) {
    offered.remove_prefix(std::min(offered.find_first_not_of(' ', scheme.size()), offered.size()));
    if (matches_secret(offered, token)) return;
  }
  throw refusal(status::unauthorized,
                is_bearer ? "the bearer token is wrong" : "send the token as \"Authorization: Bearer TOKEN\"",
                {{"WWW-Authenticate", "Bearer realm=\"millrace\""}});
}

void require_own_site(const request& asked, std::string_view authority) {
  const std::string by_name = "localhost" + std::string(authority.substr(authority.rfind(':')));
  const auto names = [&](std::string_view own) {
    return same_word(asked.host, own) || same_word(asked.host + ":80", own);
  };
  if (!names(authority) && !names(by_name)) {
    throw refusal(status::forbidden, "Host must be " + std::string(authority) + " or " + by_name +
                                         "; to be reached by another name or port, the server needs a token");
  }
  if (!asked.origin.empty() && !same_word(asked.origin, "http://" + asked.host)) {
    throw refusal(status::forbidden, "Origin is not this server's own");
  }
}

}  // namespace millrace::admin_detail
