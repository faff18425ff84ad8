#pragma once

#include "core/pool/thread_context.hpp"
#include "wait/strand_chain.hpp"

#include <millrace/detail/local_values.hpp>

#include <optional>
#include <utility>

namespace millrace::detail {

/// The scope in which a worker runs one job inside the wait of another. The inner job is in none of the outer
/// job's strands, and has none of its task-locals.
class inside_wait {
 public:
  explicit inside_wait(pool_core& pool) noexcept
      : pool_(pool),
        self_(*this_thread().self),
        outer_(self_.current.shown()),
        since_(self_.current.since.get()),
        was_inside_(std::exchange(this_thread().inside_wait, true)),
        strands_(std::exchange(strand_chain::own(), {})) {
    self_.current.hide_task();
    if (inheritable_scopes() != 0) no_values_.emplace(local_values{});
    const task_frame* frame = this_task_context().frame;
    permit_set* permits = frame != nullptr && frame->pool == &pool ? permits_in_use(*frame) : nullptr;
    if (permits == nullptr || permits->started == never) return;
    timed_ = permits;
    began_ = pool.clock().now();
  }
  inside_wait(const inside_wait&) = delete;
  inside_wait& operator=(const inside_wait&) = delete;

  ~inside_wait() {
    self_.current.show(outer_);
    self_.current.since.set(since_);
    this_thread().inside_wait = was_inside_;
    strand_chain::own() = strands_;
    // The inner job was charged for this time, so do not charge the outer task too.
    if (timed_ != nullptr) timed_->started += pool_.clock().now() - began_;
  }

 private:
  pool_core& pool_;
  worker& self_;
  task_identity outer_;
  time_point since_, began_{};
  bool was_inside_;
  strand_chain strands_;
  std::optional<locals_frame> no_values_;
  permit_set* timed_ = nullptr;
};

}  // namespace millrace::detail
