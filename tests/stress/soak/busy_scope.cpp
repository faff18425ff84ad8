#include "stress/soak/busy_scope.hpp"

#include "core/pool/thread_context.hpp"
#include "core/scheduler/worker.hpp"

namespace millrace::stress {

bool busy_scope::is_on_spare() noexcept {
  const detail::worker* self = detail::this_thread().self;
  return self != nullptr && self->own_loop != nullptr;
}

}  // namespace millrace::stress
