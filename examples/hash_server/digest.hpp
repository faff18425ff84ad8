#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>

namespace hashing {

/// The SHA-256 of `pieces` joined, in hex. Each round after the first hashes the 32 raw bytes of the last
/// digest. Throws `std::runtime_error` soon after a stop request.
std::string sha256_hex(std::span<const std::string> pieces, std::uint64_t rounds,
                       const std::stop_token& stop = {});

}  // namespace hashing
