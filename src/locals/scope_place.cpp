#include "locals/scope_place.hpp"

#include "base/os/os.hpp"
#include "core/pool/thread_context.hpp"
#include "core/scheduler/worker.hpp"
#include "core/task/task_frame.hpp"

#include <millrace/detail/local_values.hpp>
#include <millrace/detail/per_process.hpp>

namespace millrace::detail {
namespace {

struct host_event_loop {
  const void* address = nullptr;
};

bool is_in_handler(const void* event_loop) noexcept {
  if (event_loop == nullptr) return false;
  const task_frame* frame = this_task_context().frame;
  const worker* self = this_thread().self;
  // A task that its submitter runs is inside that one's handler. A worker's may have run a loop of its own.
  if (event_loop != per_thread<host_event_loop>().address)
    return self != nullptr || frame == nullptr || frame->role != frame_role::runs_body;
  if (frame != nullptr) return frame->role == frame_role::handler;
  return self == nullptr || self->current.shown().is_handler;
}

}  // namespace

void set_host_event_loop(const void* event_loop) noexcept {
  per_thread<host_event_loop>().address = event_loop;
}

bool may_outlive_handler(const void* scope, const void* event_loop) noexcept {
  return is_in_handler(event_loop) && !os::is_on_own_stack(scope);
}

}  // namespace millrace::detail
