#pragma once

#include "asio_support/strand_coroutine.hpp"
#include "core/pool/execution.hpp"
#include "core/pool/thread_context.hpp"

namespace millrace::detail {

/// While it lives, this thread is inside a coroutine task, and shows that.
class coroutine_step {
 public:
  /// `is_outermost` unless the thread is in another step of the same coroutine.
  [[gnu::always_inline]] coroutine_step(strand_coroutine& coroutine, pool_core& pool,
                                        bool is_outermost) noexcept
      : frame(coroutine.record(), &pool),
        locals(coroutine.locals()),
        coroutine_(is_outermost ? &coroutine : nullptr),
        current_(frame.record != nullptr ? this_thread().current : nullptr) {
    if (is_outermost) coroutine.step_begins();
    if (current_ == nullptr) return;
    outer_ = current_->shown();
    current_->show(coroutine.identity());
  }
  coroutine_step(const coroutine_step&) = delete;
  coroutine_step& operator=(const coroutine_step&) = delete;

  [[gnu::always_inline]] ~coroutine_step() {
    if (current_ != nullptr) current_->show(outer_);
    // Once the coroutine has ended, its pool may be gone.
    if (coroutine_ != nullptr && frame.record != nullptr)
      coroutine_->step_ends(now_if_measured(pool_core::of(*frame.pool)));
  }

  task_frame frame;
  locals_frame locals;

 private:
  strand_coroutine* const coroutine_;
  activity* const current_;
  task_identity outer_;
};

}  // namespace millrace::detail
