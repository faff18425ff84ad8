#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

namespace hashing {

/// The SHA-256 of `pieces` joined, in hex. Each round after the first hashes the 32 raw bytes of the last
/// digest. Returns nothing soon after a stop request: an exception would count as a failed task.
std::optional<std::string> sha256_hex(std::span<const std::string> pieces, std::uint64_t rounds,
                                      const std::stop_token& stop = {});

}  // namespace hashing
