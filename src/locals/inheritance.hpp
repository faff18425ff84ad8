#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Gives each task the task-locals of its submitter.
class locals_inheritance final : public pool_service {
 public:
  explicit locals_inheritance(pool_core& pool) {
    pool.add_service(*this, pool_core::call_service::on_each_submission);
  }

 private:
  void prepare(task& work) override;
};

}  // namespace millrace::detail
