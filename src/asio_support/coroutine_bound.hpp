#pragma once

#include "core/gates/gate.hpp"
#include "core/scheduler/scheduler_hook.hpp"
#include "core/timers/timer.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace millrace::detail {

class pool_core;

/// The bound of `max_coroutines`. A task keeps its permit from when it is accepted until it ends.
///
/// Parents can use up the permits and then await children that wait for one. While producers wait here, the
/// timer thread looks for that, and refuses the newest such child.
class coroutine_bound final : public single_limit_gate, public scheduler_hook, timer {
 public:
  coroutine_bound(pool_core& pool, std::size_t most);

 private:
  std::unique_ptr<permit> permit_for(const task_traits& task) override;
  [[nodiscard]] std::string describe(const task_options& options) const override;
  void after_signals(scheduler& state) noexcept override;
  void expire(task_owner& pool) noexcept override;

  [[nodiscard]] bool has_waiters(const scheduler& state) noexcept;
  [[nodiscard]] std::size_t unstarted_holders_that_cannot_end() const noexcept;
  [[nodiscard]] std::uint64_t ticket_to_refuse();

  pool_core& pool_;
  // Guarded by the pool's lock.
  std::chrono::milliseconds period_{};  // Zero unless a look is coming or in progress.
  // Used only by the look.
  std::uint64_t ended_ = 0;
};

}  // namespace millrace::detail
