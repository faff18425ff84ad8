#pragma once

// Which task `rejection::discard_oldest()` evicts where tasks may be held back. The caller has the lock of
// `held_tasks`.

#include "core/gates/held_tasks.hpp"

#include <cstdint>

namespace millrace::detail {

/// A task to evict. Neither field is set if there is none.
struct victim {
  record_ptr record{};
  bool is_first_in_queue = false;  ///< Whichever the queue would sacrifice.
};

/// `newcomer` is null or bound. `chooser` is null, or the gate that `chooses_victims()`. `pushed` is that of
/// the queue.
victim choose_victim(const held_tasks& held, const room_view& room, const permit_set* newcomer, gate* chooser,
                     std::uint64_t pushed) noexcept;

/// The task that has waited longest under `busy`, or null. Only with `or_queued` may it be a queued one. The
/// caller has the limit's `guard` too.
record_ptr oldest_under(gate& source, limit& busy, bool or_queued) noexcept;

}  // namespace millrace::detail
