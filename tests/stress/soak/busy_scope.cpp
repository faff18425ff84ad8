#include "stress/soak/busy_scope.hpp"

#include "runtime/thread_context.hpp"
#include "scheduler/worker.hpp"

namespace millrace::stress {

bool busy_scope::is_on_spare() noexcept {
  const detail::worker* self = detail::this_thread().self;
  return self != nullptr && self->is_spare;
}

}  // namespace millrace::stress
