#include "wait/task_wait.hpp"
#include "wait/waiting.hpp"

#include <tuple>

namespace millrace {

void periodic::cancel_and_wait() noexcept {
  if (!record_ || record_->left_in_parent()) return;
  record_->cancel();
  if (record_->running_here()) return;

  detail::task_wait wait(detail::wait_kind::join, detail::never);
  wait.may_throw = false;
  wait.describe_destroyed = [this] { return "the scoped_periodic of " + record_->describe(); };
  const detail::task_wait::named_task named(wait, *record_);
  std::ignore = wait_for(wait);
}

}  // namespace millrace
