#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// It has no timer: the parent's timeout cancels the parent, and so what that awaits.
class inherited_deadline final : public task_hook_of<inherited_deadline> {
 public:
  explicit inherited_deadline(time_point parents) noexcept : parents_(parents) {}

 private:
  [[nodiscard]] time_point deadline() const noexcept override { return parents_; }

  const time_point parents_;
};

/// Gives the tenant and the deadline of a coroutine task to the tasks that it awaits. `co_await` comes too
/// late to tell which those are, so they are all that have a future or a token.
class request_inheritance final : public pool_service {
 public:
  explicit request_inheritance(pool_core& pool) : pool_(pool) {
    pool.add_service(*this, pool_core::call_service::on_each_submission);
  }

 private:
  void prepare(task& work) override;

  const pool_core& pool_;
};

/// Whether the deadlines of the task on this thread mean anything in `pool`.
inline bool shares_clock_with_this_task(const pool_core& pool) noexcept {
  const task_owner* parents = task_frame::enclosing_pool();
  return parents != nullptr && parents->clock().source() == pool.clock().source();
}

}  // namespace millrace::detail
