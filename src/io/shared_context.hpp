#pragma once

#include "core/scheduler/scheduler.hpp"
#include "io/fallback_policy.hpp"
#include "io/reactor.hpp"

#include <cstdint>
#include <utility>

namespace millrace::detail {

/// Keeps a pool that is shut down from terminating while users' own work on its `io_context` goes on. Guarded
/// by the pool's lock.
class shared_context final : scheduler_hook {
 public:
  explicit shared_context(reactor& io) noexcept : io_(io) {}

  void share(scheduler& state) noexcept {
    state.activate(*this);
    if (work_ == context_work::unshared) work_ = context_work::guarded;
  }

  void restarted() noexcept { work_ = after_restart(work_); }

 private:
  void before_signals(scheduler& state) noexcept override {
    // Outstanding work has ended, so the pool has had work, although no event showed its start.
    if (std::exchange(finished_seen_, state.outstanding_work_finished()) !=
        state.outstanding_work_finished()) {
      work_ = after_event(work_, true);
    }
    if (state.state() != run_state::shutdown) return;

    const termination_view own = state.view_for_termination(this);
    const bool has_work =
        expects_work(own) || own.in_call || state.counts()[worker_status::running] != 0 || state.work_waits();
    const context_work before = std::exchange(work_, after_event(work_, has_work));
    if (work_ == context_work::draining && before != work_) io_.release_work_guard();
  }

  [[nodiscard]] pending_work pending(const scheduler& /*state*/) const noexcept override {
    return {.may_arrive = holds_off_termination(work_)};
  }

  reactor& io_;
  context_work work_ = context_work::unshared;
  std::uint64_t finished_seen_ = 0;
};

}  // namespace millrace::detail
