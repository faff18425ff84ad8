#pragma once

#include <boost/beast/http/status.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ledger {

using boost::beast::http::status;

/// Why a request was not carried out, in words for its client.
class refusal : public std::runtime_error {
 public:
  refusal(status code, const std::string& cause, std::string_view allow = {})
      : std::runtime_error(cause), code_(code), allow_(allow) {}

  [[nodiscard]] status code() const noexcept { return code_; }
  /// For a 405.
  [[nodiscard]] std::string_view allow() const noexcept { return allow_; }

 private:
  status code_;
  std::string_view allow_;
};

}  // namespace ledger
