#include "tasks/record_extras.hpp"
#include "tasks/running.hpp"
#include "tasks/task_frame.hpp"

#include <millrace/detail/task_access.hpp>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {
namespace detail {
namespace {

void invoke_record(void* storage) { run_detached(*stored<task_record*>(storage), false); }

void destroy_record(void* storage) noexcept {
  task_record* record = stored<task_record*>(storage);
  if (record->position.load(relaxed) != task_record::in_transit) record->drop(drop_reason::none);
  record->release();
}

const task_options* options_of(const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  return extras != nullptr ? &extras->options : nullptr;
}

/// Between a series' decoration and its body, calling a task must leave it whole for the next run.
bool in_decoration_of_series() noexcept {
  const task_frame* frame = this_task_context().frame;
  const task_record* record = frame != nullptr ? frame->record : nullptr;
  if (record == nullptr || !record->is_series) return false;
  const decoration* decorated = record->extras_if_any()->decorated.get();
  return decorated != nullptr && decorated->body_may_run.load(relaxed);
}

}  // namespace

constinit const task_operations record_operations{invoke_record, destroy_record, sizeof(void*)};

void inherit_options(task_record& outer, const task_record* inner) {
  if (const task_options* options = options_of(inner)) outer.extras().options = *options;
}

void check_length(const char* field, const std::string& text) {
  if (text.size() <= key_length_limit) return;
  throw std::invalid_argument(std::string("millrace: ") + field + " must be at most " +
                              std::to_string(key_length_limit) + " bytes, not " +
                              std::to_string(text.size()));
}

void check_options(const task_options& options) {
  check_length("key", options.key);
  check_length("tenant", options.tenant);
}

task with_options(task work, task_options&& options) {
  check_options(options);
  if (task_access::record(work) == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  task_access::record(work)->set_options(std::move(options));
  return work;
}

}  // namespace detail

void task::operator()() {
  if (operations_ == nullptr) throw std::bad_function_call();
  if (detail::in_decoration_of_series()) return detail::task_access::invoke(*this);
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
