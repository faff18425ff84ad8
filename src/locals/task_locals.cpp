// Which task-locals a thread has.

#include "base/os/thread_exit.hpp"
#include "core/task/task_frame.hpp"
#include "locals/scope_place.hpp"

#include <millrace/detail/local_values.hpp>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

namespace millrace::detail {

namespace {

/// Values set outside any frame. On a worker they last for one job, so plain jobs need no frame to clean up.
struct own_store {
  store_ptr store;
  std::uint64_t job;
};

struct locals_context {
  locals_frame* frame = nullptr;  ///< The innermost frame.
  own_store* own = nullptr;       ///< Owned. Null unless something was set outside any frame.
};

void add_inheritable_scope() noexcept {
  inheritance& own = per_thread<inheritance>();
  ++own.scopes;
  own.call_outside = [](inline_call action) {
    const locals_frame no_values(local_values{});
    action();
  };
}

locals_frame* push_frame(locals_frame* frame) noexcept {
  add_inheritable_scope();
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

const store_ptr& ensure_own_store() {
  locals_context& context = per_thread<locals_context>();
  if (own_store_if_any() == nullptr) {
    if constexpr (os::frees_thread_locals_early) {
      os::destroy_at_thread_exit<drop_at_thread_exit>();
    } else {
      per_thread<drop_at_thread_exit>();
    }
    context.own = new own_store{store_ptr(new local_store(nullptr)), current_job()};
    add_inheritable_scope();
  }
  return context.own->store;
}

locals_frame* frame_of(const void* family) noexcept {
  locals_frame* frame = per_thread<locals_context>().frame;
  return frame != nullptr && frame->family == family ? frame : nullptr;
}

void check_place(const value_scope* scope, const void* event_loop) {
  const locals_frame* frame = per_thread<locals_context>().frame;
  if ((frame != nullptr && frame->family != nullptr) || !may_outlive_handler(scope, event_loop)) return;
  throw std::logic_error(
      "millrace: this task_local's scope could outlive its handler, and other coroutines on the thread would "
      "see the value; spawn the coroutine on millrace::with_task_locals(executor), or submit it to a pool");
}

}  // namespace

locals_frame::locals_frame(local_values inherited) noexcept
    : own_{std::move(inherited), nullptr}, outer_(push_frame(this)) {}

locals_frame::locals_frame(store_ptr lasting) noexcept
    : family(lasting.get()), own_{nullptr, std::move(lasting)}, outer_(push_frame(this)) {}

locals_frame::locals_frame(task_locals& lasting) noexcept
    : family(&lasting), locals_(lasting), outer_(push_frame(this)) {}

locals_frame::~locals_frame() {
  --inheritable_scopes();
  per_thread<locals_context>().frame = outer_;
}

const void* find_local(const void* variable) noexcept {
  if (const locals_frame* frame = per_thread<locals_context>().frame) return frame->find(variable);
  local_store* own = own_store_if_any();
  return own != nullptr ? own->find(variable, nullptr) : nullptr;
}

local_values current_locals() {
  if (const locals_frame* frame = per_thread<locals_context>().frame) return frame->values();
  local_store* own = own_store_if_any();
  return own != nullptr ? own->values(nullptr) : nullptr;
}

void begin_post(const void* family, const scope_ptr& branch) noexcept {
  if (locals_frame* frame = frame_of(family)) frame->posts_to = branch;
}

scope_ptr branch_for_copy(const void* family, resumed_branch original) noexcept {
  if (const locals_frame* frame = frame_of(family)) return frame->posts_to.value_or(frame->branch);
  return original != nullptr ? *original : unknown_branch();
}

scope_ptr branch_for_function(const void* family, resumed_branch resumed, bool is_dispatch) {
  locals_frame* frame = frame_of(family);
  if (frame == nullptr) return resumed != nullptr ? *resumed : unknown_branch();
  frame->posts_to.reset();
  // A post from outside made its copy there, and goes on where it has arrived.
  if (resumed != nullptr) return is_dispatch && is_unknown(*resumed) ? frame->branch : *resumed;
  return is_dispatch ? frame->store()->fork(frame->branch) : frame->branch;
}

value_scope::value_scope(local_value value, const void* event_loop) {
  check_place(this, event_loop);
  locals_frame* frame = per_thread<locals_context>().frame;
  scope_ptr trunk;
  store_ = frame != nullptr ? frame->store() : ensure_own_store();
  added_ = store_->add(std::move(value), frame != nullptr ? frame->branch : trunk);
}

value_scope::value_scope(value_scope& moved, const void* event_loop) {
  if (moved.store_) check_place(this, event_loop);
  store_.swap(moved.store_);
  added_.swap(moved.added_);
}

value_scope::~value_scope() {
  if (!store_) return;
  const std::shared_ptr<const void> value = store_->remove(*added_);
  if (const locals_frame* frame = per_thread<locals_context>().frame) frame->remove_copies(*store_, value);
}

}  // namespace millrace::detail
