#pragma once

// How tenants share the workers' time. A tenant's virtual time is the nanoseconds that it has been charged,
// divided by its weight, and the lowest goes next.

#include <algorithm>

namespace millrace::detail {

/// No task is free, so tenants take turns even if the clock stands still.
inline constexpr double least_cost = 100;

constexpr double cost_of(double nanoseconds) noexcept { return std::max(nanoseconds, least_cost); }

/// An `estimate` of zero means that there is none yet.
constexpr double next_estimate(double estimate, double cost) noexcept {
  return estimate == 0 ? cost : estimate + ((cost - estimate) / 4);
}

/// What a task is charged as it starts.
constexpr double expected_cost(double tenants_estimate, double pools_estimate) noexcept {
  return cost_of(tenants_estimate != 0 ? tenants_estimate : pools_estimate);
}

/// The virtual time of a tenant that has work again: it keeps a debt, and has banked nothing. One that was
/// idle pays for half a task. That is little enough to put it before the next task of a busy tenant, and it
/// moves the `present` on, so that an endless supply of new tenants starves nobody.
constexpr double time_on_return(double own, double present, bool was_idle, double weighted_cost) noexcept {
  return std::max(own, was_idle ? present + (weighted_cost / 2) : present);
}

}  // namespace millrace::detail
