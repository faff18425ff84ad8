#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/detail/blocking_scope.hpp>

namespace millrace::detail {

blocking_scope::blocking_scope(blocked_in where) noexcept : pool_(this_task_context().pool) {
  if (pool_ != nullptr && !pool_->begin_blocking(where)) pool_ = nullptr;
}

blocking_scope::~blocking_scope() {
  if (pool_ != nullptr) pool_->end_blocking();
}

}  // namespace millrace::detail
