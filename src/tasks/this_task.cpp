#include "pool_core.hpp"
#include "workers/parker.hpp"
#include "workers/thread_context.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/this_task.hpp>

namespace millrace {

std::stop_token detail::enclosing_pool_stop_token() noexcept {
  const pool_core* pool = task_frame::enclosing_pool();
  return pool != nullptr ? pool->stop_requests.get_token() : std::stop_token();
}

std::stop_token this_task::stop_token() {
  detail::task_frame* frame = detail::this_thread().frame;
  if (frame == nullptr || frame->record == nullptr) return detail::enclosing_pool_stop_token();
  if (!frame->pool_stop) {
    frame->pool_stop.emplace(detail::enclosing_pool_stop_token(),
                             detail::task_frame::forward_stop{frame->record});
  }
  return frame->record->stop_token();
}

bool this_task::sleep_for(any_duration length) {
  const detail::pool_core* pool = detail::task_frame::enclosing_pool();
  const detail::pool_clock clock = pool != nullptr ? pool->clock : detail::pool_clock();
  const time_point deadline = detail::after(clock.now(), length.checked("length"));
  const std::stop_token stop = stop_token();

  detail::parker sleeper;
  const auto wake = [&sleeper] { sleeper.unpark(); };
  const std::stop_callback on_stop(stop, wake);
  const detail::clock_subscription on_jump(clock, wake);
  while (!stop.stop_requested()) {
    if (clock.now() >= deadline) return true;
    sleeper.park_until(clock.real_time_of(deadline));
  }
  return false;
}

}  // namespace millrace
