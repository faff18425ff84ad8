#pragma once

// Asks the scheduler for a reservation, and starts a worker if that is the answer.

#include "core/pool/reservation.hpp"

#include <optional>

namespace millrace::detail {

/// The admission request for a prepared task.
admission_request request_for(const pool_core& pool, const task& work) noexcept;

/// Applies the admission rule to a new task. On refusal, sets `*policy` to the rejection policy in force.
/// With a null `policy` the caller must not block, so it does not wait out a slow start of the first worker.
reservation reserve(pool_core& pool, const admission_request& request,
                    rejection_policy* policy = nullptr) noexcept;
/// As reserve(), for the first waiter in line. Moves that waiter to `first` unless the answer is `saturated`.
reservation reserve_for_waiter(pool_core& pool, std::optional<waiter>& first) noexcept;
/// Evicts a task and returns a reservation for its room. A victim not yet dropped goes to `evicted`.
reservation reserve_by_evicting(pool_core& pool, const admission_request& request, task& evicted) noexcept;

/// Needs is_refusal(verdict).
drop_reason refusal_of(admission verdict) noexcept;

/// Evicts the same task, but leaves its place to the waiting producers. Returns false if there is none.
bool evict_for_producers(pool_core& pool, const admission_request& request, task& evicted) noexcept;

}  // namespace millrace::detail
