#include "core/task/record_extras.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {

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

void set_first_options(task_record& record, const braced_task_options& options) {
  record.set_options(options);
  check_options(record.extras().options);
}

task with_options(task work, task_options&& options) {
  check_options(options);
  ensure_record(work).set_options(std::move(options));
  return work;
}

}  // namespace millrace::detail
