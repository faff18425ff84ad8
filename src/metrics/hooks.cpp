#include "metrics/hooks.hpp"

#include "tasks/uncaught.hpp"

namespace millrace::detail {

void hooks::uncaught(const std::exception_ptr& error) const noexcept {
  if (!on_uncaught_) return log_uncaught(error, pool_name_);
  try {
    on_uncaught_(error);
  } catch (...) {
    log_uncaught(caught_exception(), pool_name_);
  }
}

}  // namespace millrace::detail
