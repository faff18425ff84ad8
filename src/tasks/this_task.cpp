#include "tasks/group_state.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/this_task.hpp>

#include <algorithm>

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
  const detail::task_frame* frame = detail::this_task_context().frame;
  const detail::task_record* record = frame != nullptr ? frame->record : nullptr;
  if (record == nullptr || record->extras_if_any() == nullptr) return std::nullopt;
  const detail::group_state* group = detail::group_of(*record);
  const time_point first = std::min(record->extras_if_any()->timeout.when(),
                                    group != nullptr ? group->fixed().deadline : detail::never);
  return first != detail::never ? std::optional(first) : std::nullopt;
}

}  // namespace millrace
