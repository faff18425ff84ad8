#include "tasks/record_extras.hpp"
#include "workers/execution.hpp"
#include "workers/thread_context.hpp"

#include <millrace/detail/task_access.hpp>

#include <functional>
#include <utility>

namespace millrace {
namespace detail {
namespace {

void invoke_record(void* storage) { run_detached(*stored<task_record*>(storage), false); }

void destroy_record(void* storage) noexcept {
  task_record* record = stored<task_record*>(storage);
  if (record->position.load(relaxed) != task_record::in_transit) record->drop(drop_reason::none);
  record->let_go();
}

const task_options* options_of(const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  return extras != nullptr ? &extras->options : nullptr;
}

}  // namespace

constinit const task_operations record_operations{invoke_record, destroy_record, sizeof(void*)};

void inherit_options(task_record& outer, const task_record* inner) {
  if (const task_options* options = options_of(inner)) outer.extras().options = *options;
}

task with_options(task work, task_options&& options) {
  if (task_access::record(work) == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  task_access::record(work)->extras().options = std::move(options);
  return work;
}

}  // namespace detail

void task::operator()() {
  if (operations_ == nullptr) throw std::bad_function_call();
  const detail::task_frame* frame = detail::this_thread().frame;
  if (frame != nullptr && frame->keep_wrappers) return detail::task_access::invoke(*this);
  task running = std::move(*this);
  detail::task_access::invoke(running);
}

std::string_view task::name() const noexcept {
  const task_options* options = detail::options_of(detail::task_access::record(*this));
  return options != nullptr ? options->name : std::string_view();
}

int task::priority() const noexcept {
  const task_options* options = detail::options_of(detail::task_access::record(*this));
  return options != nullptr ? options->priority : 0;
}

bool task::spent() const noexcept {
  detail::task_record* record = detail::task_access::record(*this);
  return operations_ == nullptr || (record != nullptr && !record->waiting());
}

}  // namespace millrace
