#pragma once

#include "support/pool_test.hpp"
#include "support/utc.hpp"

#include <optional>

namespace millrace::test {

inline constexpr wall_time noon = utc(2030, 6, 1, 12);

inline std::optional<wall_time> on_the_hour(wall_time after) {
  return std::chrono::floor<std::chrono::hours>(after) + 1h;
}

/// The wall clock starts at `noon`.
class calendar_test : public pool_test {
 protected:
  calendar_test() { clock->set_wall(noon); }

  /// Sets the wall clock, and waits until all that is due has run.
  void jump(test_pool& pool, wall_time time) {
    clock->set_wall(time);
    advance(pool, 0s);
  }
};

}  // namespace millrace::test
