#pragma once

#include <cstddef>
#include <string>

namespace millrace {

/// The settings of a `limiter`. Only `capacity` is required.
struct limiter_options {
  std::string name{};                ///< For metrics. If empty, `limiter-N`.
  std::size_t capacity = 0;          ///< The most that all permits may add up to. Must be at least 1.
  std::size_t max_waiters = 65'536;  ///< Requests that may wait. One more fails with `errc::saturated`.
};

}  // namespace millrace
