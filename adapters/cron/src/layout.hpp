#pragma once

#include <string>
#include <string_view>

namespace millrace::cron_detail {

/// Which schedulers an expression could have been written for, going by its shape.
enum class dialect {
  crontab,  ///< Five fields.
  spring,   ///< Six, with no `?`, which Quartz would need.
  quartz,   ///< Six with a `?`, which Spring takes too; seven; or AWS's.
};

/// An expression taken apart.
struct layout {
  dialect written_for;
  std::string second, minute, hour, day, month, weekday;
  std::string zone{};  ///< From a `CRON_TZ=` or `TZ=` before the fields. Empty if there is none.
};

/// Throws `std::invalid_argument` unless it is clear which word is which field.
layout layout_of(std::string_view expression);

[[noreturn]] void refuse_expression(std::string_view expression, const std::string& cause);

}  // namespace millrace::cron_detail
