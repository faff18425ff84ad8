#pragma once

#include "interleavings/simulation/machine.hpp"

#include <initializer_list>

namespace millrace::interleavings {

struct scenario {
  const char* name;
  void (*body)();
};

enum class resizing : bool {
  left_out,
  /// Each scenario runs a second time, with a thread that resizes the pool joining every race.
  also
};

/// Makes a test of each scenario. For a variable at namespace scope.
struct scenario_group {
  scenario_group(const char* name, resizing variant, std::initializer_list<scenario> scenarios);
};

/// Whether this is that second time.
bool resized() noexcept;

inline void check(bool holds, const char* promise,
                  simulation::location where = simulation::location::current()) noexcept {
  if (!holds) simulation::fail(promise, where);
}

/// Returns `outcome`. The test fails unless its seeds see both values here, since the race was then not run.
bool either_way(bool outcome, simulation::location where = simulation::location::current()) noexcept;

}  // namespace millrace::interleavings
