#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace hashing {

inline constexpr std::size_t mebibyte = 1024 * 1024;
inline constexpr std::size_t max_body_mib = 16;

/// The limits that flags change.
struct limits {
  std::uint64_t max_rounds = 10'000'000;
  std::size_t upload_memory_mib = 256;  ///< For all bodies together.
  std::optional<std::chrono::nanoseconds> max_wait{};
};

}  // namespace hashing
