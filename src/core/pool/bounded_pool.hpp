#pragma once

#include "core/pool/backpressure.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/spawning.hpp"
#include "core/pool/termination.hpp"
#include "core/pool/worker_thread.hpp"

#include <exception>
#include <string_view>

namespace millrace::detail {

/// The core with no feature. Every call from a lower layer into this directory arrives here.
class bounded_pool : public pool_core {
 protected:
  using pool_core::pool_core;
  ~bounded_pool() = default;

 private:
  void run(const effects& wanted) noexcept final {
    if (wanted.spawn != spawn_cause::none) spawn_for_effect(*this, wanted.spawn);
    if (wanted.admit_waiters) admit_waiters(*this);
    if (wanted.terminate) terminate(*this);
  }

  void run_worker(worker& self, std::string_view thread_name, task& first) noexcept final {
    run_worker_thread(*this, self, thread_name, first);
  }

  void fail_queueing(task_record& record, const std::exception_ptr& error) noexcept final {
    drop_failed_queueing(*this, record, error);
  }

  void remove_ended(task_record& record, task_location location) noexcept final {
    if (location == task_location::waiter_queue) return remove_ended_waiter(*this, record);
    if (location == task_location::delay_queue) return remove_from_delayed(*this, record);
    if (location == task_location::held) return remove_from_held(*this, record);
    if (location == task_location::queue) remove_from_queue(*this, record);
  }
};

}  // namespace millrace::detail
