#pragma once

#include "core/pool/park_hook.hpp"
#include "core/pool/pool_core.hpp"

#include <chrono>

namespace millrace::detail {

/// `pool_options::busy_poll`: keeps one idle worker awake for a time after its last job. Thread-safe.
///
/// In a pool that polls for I/O, that is the worker in the reactor. In any other, it is the worker that the
/// next job would wake. Either is asleep to the scheduler, and so is woken as usual, but needs no system
/// call.
class busy_polling final : private park_hook {
 public:
  busy_polling(pool_core& pool, std::chrono::nanoseconds length) noexcept;

  /// Until when `self`, which is the calling thread, may poll. Only a job renews this time.
  [[nodiscard]] time_point ends_for(const worker& self) const noexcept;

 private:
  void before_park(worker& self, time_point real_deadline, bool wakes_first) noexcept override;

  pool_core& pool_;
  const std::chrono::nanoseconds length_;
  atomic<const worker*> awake_{nullptr};  // The one that may stay in before_park(). It orders nothing.
};

}  // namespace millrace::detail
