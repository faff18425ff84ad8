#pragma once

#include <millrace/duration.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

namespace millrace {

/// A `trigger` for the times that a cron expression names in one time zone. Thread-safe, and cheap to copy.
class cron {
 public:
  /// The most bytes that an expression may have.
  static constexpr std::size_t length_limit = 1024;

  /// `zone` is a name from the system's database, such as "Europe/Berlin" or "UTC". It may be empty if the
  /// expression starts with `CRON_TZ=`. An expression that is malformed, ambiguous or matches no date throws
  /// `std::invalid_argument`, and so does a zone that is unknown, ambiguous or unreadable.
  cron(std::string_view expression, std::string_view zone);

  // No moves, so that none is ever empty.
  cron(const cron&) = default;
  cron& operator=(const cron&) = default;

  /// The first time strictly later than `after`. Empty if `wall_time` can hold none.
  [[nodiscard]] std::optional<wall_time> operator()(wall_time after) const;

 private:
  struct timetable;
  std::shared_ptr<const timetable> times_;
};

}  // namespace millrace
