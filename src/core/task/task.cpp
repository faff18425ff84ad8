#include "core/task/record_extras.hpp"
#include "core/task/running.hpp"

#include <millrace/queues.hpp>

#include <string_view>
#include <utility>

namespace millrace {
namespace detail {
namespace {

void invoke_record(void* storage) { run_detached(*stored<task_record*>(storage), false); }

void destroy_record(void* storage) noexcept {
  task_record* record = stored<task_record*>(storage);
  if (record->position.load(relaxed) != task_record::being_pushed) record->drop(drop_reason::none);
  record->release();
}

/// Whether a repeating task's decorator is calling the task, which must then stay intact for the next run.
bool in_repeating_decoration() noexcept {
  const task_frame* frame = this_task_context().frame;
  const task_record* record = frame != nullptr ? frame->record : nullptr;
  if (record == nullptr || !record->is_repeating) return false;
  const decoration* decorated = record->extras_if_any()->decorated.get();
  return decorated != nullptr && decorated->body_may_run.load(relaxed);
}

}  // namespace

constinit const task_operations record_operations{invoke_record, destroy_record, sizeof(void*)};

void inherit_options(task_record& outer, const task_record* inner) {
  if (const task_options* options = options_of(inner)) outer.extras().options = *options;
}

}  // namespace detail

void task::operator()() {
  if (operations_ == nullptr) throw std::bad_function_call();
  if (detail::in_repeating_decoration()) return detail::task_access::invoke(*this);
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
