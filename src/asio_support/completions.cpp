// Posting a completion that has no executor of its own.

#include "asio_support/completion_thread.hpp"
#include "core/pool/pool_core.hpp"

#include <memory>

namespace millrace::detail {
namespace {

/// The pool whose completion thread to use. Null if there is none, or its threads are in the parent process.
std::shared_ptr<const pool_core> completing_pool(const std::weak_ptr<pool_core>& home,
                                                 const task_owner* sender) noexcept {
  std::shared_ptr<const pool_core> pool = home.lock();
  if (!pool && sender != nullptr) pool = static_cast<const pool_core*>(sender)->weak_from_this().lock();
  if (!pool || pool->process().left_in_parent()) return nullptr;
  pool->process().bind_to_process();
  return pool;
}

}  // namespace

expected_completion expect_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender) {
  const auto pool = completing_pool(home, sender != nullptr ? sender : this_task_context().pool);
  if (!pool) return os::capture_for_adoption();
  service_of<pool_completions>(*pool).thread.begin_on_process_timer();
  return {pool->attributes(), [pool](const void* /*attributes*/) {
            service_of<pool_completions>(*pool).thread.end_on_process_timer();
          }};
}

void post_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender, task completion) {
  const auto pool = completing_pool(home, sender);
  if (pool && service_of<pool_completions>(*pool).thread.post(completion, pool)) return;
  task as_poster(
      [poster = os::capture_for_adoption(), call = std::move(completion)]() mutable {
        begin_callback(poster);
        call();
      },
      {});
  completion_thread::shared().post(as_poster, nullptr);
}

}  // namespace millrace::detail
