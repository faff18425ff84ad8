#include "core/task/record_extras.hpp"

#include <millrace/detail/core_api.hpp>

#include <algorithm>
#include <optional>
#include <stop_token>

namespace millrace {

std::stop_token detail::enclosing_pool_stop_token() noexcept {
  const task_owner* pool = task_frame::enclosing_pool();
  return pool != nullptr ? pool->stop_token() : std::stop_token();
}

std::stop_token this_task::stop_token() {
  detail::task_frame* frame = detail::this_task_context().frame;
  if (frame == nullptr || frame->record == nullptr) return detail::enclosing_pool_stop_token();
  if (!frame->pool_stop) {
    frame->pool_stop.emplace(detail::enclosing_pool_stop_token(),
                             detail::task_frame::forward_stop{frame->record});
  }
  return frame->record->stop_token();
}

std::optional<time_point> this_task::deadline() noexcept {
  const detail::task_record* record = detail::running_record();
  if (record == nullptr) return std::nullopt;
  time_point first = detail::never;
  detail::for_each_hook(*record,
                        [&](const detail::task_hook& hook) { first = std::min(first, hook.deadline()); });
  return first != detail::never ? std::optional(first) : std::nullopt;
}

}  // namespace millrace
