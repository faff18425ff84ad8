// The way in for a completion that has no executor to wait in.

#include "runtime/pool_core.hpp"
#include "tasks/task_frame.hpp"

namespace millrace::detail {
namespace {

/// Null if there is none, or its threads are in the parent of this process.
std::shared_ptr<const pool_core> completing_pool(const std::weak_ptr<pool_core>& home,
                                                 const task_owner* sender) noexcept {
  std::shared_ptr<const pool_core> pool = home.lock();
  if (!pool && sender != nullptr) pool = static_cast<const pool_core*>(sender)->weak_from_this().lock();
  if (!pool || pool->home().in_forked_child()) return nullptr;
  pool->home().settle();
  return pool;
}

}  // namespace

std::shared_ptr<void> expect_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender) {
  const auto pool = completing_pool(home, sender != nullptr ? sender : this_task_context().pool);
  if (!pool) return nullptr;
  pool->completions().begin_on_timer_thread();
  return {nullptr, [pool](void* /*null*/) { pool->completions().end_on_timer_thread(); }};
}

void post_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender, task completion) {
  const auto pool = completing_pool(home, sender);
  if (pool && pool->completions().post(completion, pool)) return;
  completion_thread::shared().post(completion, nullptr);
}

}  // namespace millrace::detail
