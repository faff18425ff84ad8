#include "core/task/pool_reports.hpp"

#include "core/task/task_owner.hpp"

namespace millrace::detail {

void pool_reports::uncaught(const std::exception_ptr& error, const task_identity& source) const noexcept {
  timer_thread::expect_user_code();
  if (!on_uncaught_) return log_uncaught(error, pool_name_, source);
  try {
    on_uncaught_(error);
  } catch (...) {
    log_uncaught(caught_exception(), pool_name_);
  }
}

void task_owner::report(const std::exception_ptr& error, const task_identity& source) const noexcept {
  reports().uncaught(error, source);
}

}  // namespace millrace::detail
