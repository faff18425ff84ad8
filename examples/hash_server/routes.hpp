#pragma once

#include <serving/answer.hpp>

#include <cstdint>
#include <string_view>
#include <variant>

namespace hashing {

using serving::answer;

struct hash_order {
  std::uint64_t rounds = 1;
};

/// What a request line asks for: a hash, or something that can be answered at once.
std::variant<answer, hash_order> route(std::string_view method, std::string_view target,
                                       std::uint64_t max_rounds);

}  // namespace hashing
