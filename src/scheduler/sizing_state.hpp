#pragma once

#include <millrace/dump.hpp>
#include <millrace/duration.hpp>

#include <cstddef>

namespace millrace::detail {

/// What makes a pool's size differ from what its settings alone would give.
struct sizing_state {
  std::size_t blocked = 0;     ///< Workers inside `this_task::blocking`.
  std::size_t to_retire = 0;   ///< Workers that the controller wants to leave after their current job.
  bool sampling = false;       ///< The controller has a sample coming.
  time_point next_attempt{};   ///< In real time, after sampling could not be started.
  sizing_decision decision{};  ///< The controller's latest.
};

}  // namespace millrace::detail
