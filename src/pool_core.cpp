#include "pool_core.hpp"

#include "pool_lock.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

pool_core::pool_core(pool_config settings, pool_options& options, schedule_options scheduling, pool_host lent)
    : host(lent),
      schedule_limits(scheduling),
      reports(settings.name, std::move(options.observers), std::move(options.on_uncaught)),
      clock(std::move(options.clock)),
      decorate(std::move(options.decorate)),
      heritage(os::capture_heritage()),
      measured(options.timing || options.watchdog || options.shedding),
      instrumented(measured || reports.observed()),
      tasks(lane_maker::make(options.queue, settings.max_threads, reports)),
      fifo_tasks(tasks->as_fifo()),
      alarms(std::make_shared<alarm_clock>(settings.name + "-time", clock, heritage)),
      shedding(options.shedding),
      config(std::move(settings)),
      coroutine_counts(options.timing),
      watchdog(std::move(options.watchdog)),
      clock_jumps_(clock, [this] {
        pool_lock lock(*this);
        lock.rouse_all();
        alarms->recheck();
      }) {
  tasks->set_limit(config.queue_capacity);
  pool_lock(*this).publish();
}

pool_core::~pool_core() = default;

pool_description pool_core::describe() const noexcept {
  const std::lock_guard lock(description_guard_);
  return description_;
}

void pool_core::set_description(pool_description text) noexcept {
  const std::lock_guard lock(description_guard_);
  description_.swap(text);
}

}  // namespace millrace::detail
