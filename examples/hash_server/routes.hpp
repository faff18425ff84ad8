#pragma once

#include <boost/beast/http/status.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace hashing {

struct answer {
  boost::beast::http::status status{};
  std::string text{};
  std::string_view allow{};  ///< For a 405.
};

struct hash_order {
  std::uint64_t rounds = 1;
};

/// What a request line asks for: a hash, or something that can be answered at once.
std::variant<answer, hash_order> route(std::string_view method, std::string_view target,
                                       std::uint64_t max_rounds);

}  // namespace hashing
