#pragma once

#include <millrace/duration.hpp>

#include <cstdint>

namespace millrace::detail {

/// Names an alarm. The default names none.
struct alarm_id {
  time_point when = never;
  std::uint64_t number = 0;

  bool operator==(const alarm_id&) const = default;
  bool operator<(const alarm_id& other) const noexcept {
    return when != other.when ? when < other.when : number < other.number;
  }
};

}  // namespace millrace::detail
