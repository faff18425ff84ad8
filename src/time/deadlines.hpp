#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Enforces the `max_wait`, `timeout` and `deadline` of tasks.
class deadline_service final : public pool_service {
 public:
  explicit deadline_service(pool_core& pool) {
    pool.add_service(*this, pool_core::call_service::on_each_submission);
  }

 private:
  void prepare(task& work) override;
};

/// Starts the `max_wait` and `timeout` of a task whose wall time has come. Runs no user code.
void start_deadlines(pool_core& pool, task_record& record, time_point now) noexcept;

}  // namespace millrace::detail
