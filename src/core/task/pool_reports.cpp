#include "core/task/pool_reports.hpp"

namespace millrace::detail {

void pool_reports::uncaught(const std::exception_ptr& error) const noexcept {
  timer_thread::expect_user_code();
  if (!on_uncaught_) return log_uncaught(error, pool_name_);
  try {
    on_uncaught_(error);
  } catch (...) {
    log_uncaught(caught_exception(), pool_name_);
  }
}

}  // namespace millrace::detail
