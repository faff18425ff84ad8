#include "sync/parker.hpp"
#include "tasks/group_state.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/resting.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/stop_callback.hpp>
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

bool this_task::sleep_for(any_duration length) {
  const detail::task_owner* pool = detail::task_frame::enclosing_pool();
  const detail::pool_clock clock = pool != nullptr ? pool->clock() : detail::pool_clock();
  const time_point deadline = detail::after(clock.now(), length.checked("length"));
  const std::stop_token stop = stop_token();

  detail::parker sleeper;
  const auto wake = [&sleeper] { sleeper.unpark(); };
  const detail::stop_callback on_stop(stop, wake);
  const detail::clock_subscription on_jump(clock, wake);
  while (!stop.stop_requested()) {
    if (clock.now() >= deadline) return true;
    const detail::blocking_scope blocked(detail::blocked_in::library);
    detail::rest_until(sleeper, clock, deadline);
  }
  return false;
}

}  // namespace millrace
