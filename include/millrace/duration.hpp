#pragma once

#include <chrono>
#include <ratio>
#include <type_traits>

namespace millrace {

/// A time on a pool's clock, for delays and deadlines. Changes to the system's date do not move it.
using time_point = std::chrono::steady_clock::time_point;
/// A calendar time, which follows changes to the system's date.
using wall_time = std::chrono::system_clock::time_point;

/// A parameter that takes a `std::chrono::duration` of any unit without overflow. Anything past 292 years
/// means "never", and a fraction of a nanosecond rounds up. Negative means zero. A function that is given a
/// NaN throws `std::invalid_argument`. Immutable, and so thread-safe.
class any_duration {
 public:
  /// Converts implicitly, so that callers pass a plain duration such as `5ms`.
  template <class Rep, class Period>
  constexpr any_duration(std::chrono::duration<Rep, Period> value) noexcept {
    using std::chrono::nanoseconds;
    const auto wide = std::chrono::duration<long double, std::nano>(value).count();
    constexpr long double limit = 9.2e18L;
    if (wide >= limit) {
      value_ = nanoseconds::max();
    } else if (wide <= 0) {
      value_ = nanoseconds::zero();
    } else if (wide > 0) {
      if constexpr (std::is_integral_v<Rep> && std::ratio_divide<Period, std::nano>::den == 1) {
        value_ = value;
      } else {
        value_ = nanoseconds(static_cast<nanoseconds::rep>(wide));
        if (static_cast<long double>(value_.count()) < wide) ++value_;
      }
    }
  }

  /// The length, zero if it was negative. A NaN throws `std::invalid_argument` naming `argument`.
  [[nodiscard]] std::chrono::nanoseconds checked(const char* argument) const {
    if (value_.count() < 0) throw_not_a_number(argument);
    return value_;
  }

 private:
  [[noreturn]] static void throw_not_a_number(const char* argument);

  std::chrono::nanoseconds value_{-1};  // Negative only for a NaN.
};

namespace detail {

inline constexpr time_point never = time_point::max();

/// `start + length`, saturating at `never`. `length` is not negative.
constexpr time_point after(time_point start, std::chrono::nanoseconds length) noexcept {
  return length == std::chrono::nanoseconds::max() || start >= never - length ? never : start + length;
}

}  // namespace detail
}  // namespace millrace
