// Which task-locals a thread has.

#include "base/os/thread_exit.hpp"
#include "core/task/task_frame.hpp"

#include <millrace/detail/local_values.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace millrace::detail {

namespace {

/// Values set outside any frame. On a worker they last for one job, so plain jobs need no frame to clean up.
struct own_store {
  std::shared_ptr<local_store> store;
  std::uint64_t job;
};

struct locals_context {
  locals_frame* frame = nullptr;  ///< The innermost frame.
  own_store* own = nullptr;       ///< Owned. Null unless something was set outside any frame.
};

locals_frame* push_frame(locals_frame* frame) noexcept {
  ++inheritable_scopes();
  return std::exchange(per_thread<locals_context>().frame, frame);
}

void drop_own_store() noexcept {
  const std::unique_ptr<own_store> own(std::exchange(per_thread<locals_context>().own, nullptr));
  if (own) --inheritable_scopes();
}

/// Separate from `locals_context`, whose every use would otherwise pay for having a destructor.
struct drop_at_thread_exit {
  ~drop_at_thread_exit() { drop_own_store(); }
};

std::uint64_t current_job() noexcept {
  const auto* jobs_run = this_task_context().jobs_run;
  return jobs_run != nullptr ? jobs_run->load(relaxed) : 0;
}

local_store* own_store_if_any() noexcept {
  const locals_context& context = per_thread<locals_context>();
  if (context.own != nullptr && context.own->job != current_job()) drop_own_store();
  return context.own != nullptr ? context.own->store.get() : nullptr;
}

}  // namespace

locals_frame::locals_frame(local_values inherited) noexcept
    : own_{std::move(inherited), nullptr}, outer_(push_frame(this)) {}

locals_frame::locals_frame(std::shared_ptr<local_store> store) noexcept
    : own_{nullptr, std::move(store)}, outer_(push_frame(this)) {}

locals_frame::locals_frame(task_locals& lasting) noexcept : locals_(lasting), outer_(push_frame(this)) {}

locals_frame::~locals_frame() {
  --inheritable_scopes();
  per_thread<locals_context>().frame = outer_;
}

const void* find_local(const void* variable) noexcept {
  if (const locals_frame* frame = per_thread<locals_context>().frame) return frame->find(variable);
  local_store* own = own_store_if_any();
  return own != nullptr ? own->find(variable) : nullptr;
}

local_values current_locals() {
  if (const locals_frame* frame = per_thread<locals_context>().frame) return frame->values();
  local_store* own = own_store_if_any();
  return own != nullptr ? own->values() : nullptr;
}

std::shared_ptr<local_store> current_local_store() {
  locals_context& context = per_thread<locals_context>();
  if (context.frame != nullptr) return context.frame->store();
  if (own_store_if_any() == nullptr) {
    if constexpr (os::frees_thread_locals_early) {
      os::destroy_at_thread_exit<drop_at_thread_exit>();
    } else {
      per_thread<drop_at_thread_exit>();
    }
    context.own = new own_store{std::make_shared<local_store>(nullptr), current_job()};
    ++inheritable_scopes();
  }
  return context.own->store;
}

}  // namespace millrace::detail
