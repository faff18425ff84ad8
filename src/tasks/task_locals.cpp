#include "tasks/task_locals.hpp"

#include "os/thread_exit.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"

#include <millrace/detail/task_access.hpp>

#include <atomic>
#include <cstdint>
#include <utility>

namespace millrace::detail {

/// On a worker it lasts for one job, so that plain jobs need no frame and still leave nothing behind.
struct own_store {
  std::shared_ptr<local_store> store;
  std::uint64_t job;
};

namespace {

void drop_own_store() noexcept { delete std::exchange(per_thread<locals_context>().own, nullptr); }

/// Apart from `locals_context`, whose every use would otherwise pay for having a destructor.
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
    : own_{std::move(inherited), nullptr}, outer_(std::exchange(per_thread<locals_context>().frame, this)) {}

locals_frame::locals_frame(std::shared_ptr<local_store> store) noexcept
    : own_{nullptr, std::move(store)}, outer_(std::exchange(per_thread<locals_context>().frame, this)) {}

locals_frame::locals_frame(task_locals& lasting) noexcept
    : locals_(lasting), outer_(std::exchange(per_thread<locals_context>().frame, this)) {}

locals_frame::~locals_frame() { per_thread<locals_context>().frame = outer_; }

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
  }
  return context.own->store;
}

void inherit_locals(task& work) {
  // One that has been out of a pool may be cancelled at any moment, so it keeps its first submitter's.
  const task_record* returned = task_access::record(work);
  if (returned != nullptr && returned->handed_back()) return;
  local_values values = current_locals();
  if (!values) return;
  if (returned == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  task_access::record(work)->extras().locals = std::move(values);
}

}  // namespace millrace::detail
