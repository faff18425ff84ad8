#include "core/pool/thread_context.hpp"
#include "sizing/sizer.hpp"

namespace millrace::detail {

blocking_scope::blocking_scope(blocked_in where) noexcept : pool_(nullptr) {
  pool_core* pool = pool_core::of(this_task_context().pool);
  if (pool == nullptr || (where == blocked_in::library && !service_of<sizer>(*pool).is_adaptive())) return;

  // A thread factory that blocks must not be called again from inside itself.
  thread_context& context = this_thread();
  if (context.blocking || context.in_thread_factory || !pool->process().is_here()) return;
  pool->update([&](scheduler& state) { context.blocking = state.begin_blocking(*context.self); });
  if (context.blocking) pool_ = pool;
}

blocking_scope::~blocking_scope() {
  if (pool_ == nullptr) return;
  this_thread().blocking = false;
  if (pool_->process().is_here())
    pool_core::of(*pool_).update([](scheduler& state) { state.end_blocking(); });
}

}  // namespace millrace::detail
