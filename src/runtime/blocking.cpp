#include "runtime/blocking.hpp"

#include "runtime/thread_context.hpp"

namespace millrace::detail {

bool begin_blocking(pool_core& pool, blocked_in where) noexcept {
  if (where == blocked_in::library && !pool.signalled(signal::adaptive)) return false;
  thread_context& context = this_thread();
  // A factory that blocks must not be called again from inside itself.
  if (context.blocking || context.in_thread_factory || !pool.home().is_here()) return false;
  pool.update([&](scheduler& state) { context.blocking = state.begin_blocking(*context.self); });
  return context.blocking;
}

void end_blocking(pool_core& pool) noexcept {
  this_thread().blocking = false;
  if (pool.home().is_here()) pool.update([](scheduler& state) { state.end_blocking(); });
}

}  // namespace millrace::detail
