#include "runtime/pool_core.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

pool_core::pool_core(pool_config config, pool_options& options, schedule_options scheduling, pool_host host)
    : name_(config.name),
      host_(host),
      reports_(name_, std::move(options.observers), std::move(options.on_uncaught)),
      clock_(std::move(options.clock)),
      decorator_(std::move(options.decorate)),
      attributes_(os::capture_attributes()),
      on_throw_(options.on_throw),
      measured_(options.timing || options.watchdog || options.shedding),
      instrumented_(measured_ || reports_.observed() || on_throw_ == after_throw::terminate),
      queues_(queue_maker::make(options.queue, config.max_threads, reports_)),
      runner_(poller::no_worker, config.timing, io_),
      deadlines_(*this, name_ + "-time", clock_, attributes_.get()),
      completions_(name_ + "-done", attributes_.get()),
      scheduler_(*this, std::move(config), scheduling, options.watchdog.has_value(),
                 {queues_, io_, runner_, clock_, unlocked_, task_deadlines_, options.max_per_key}),
      shedder_(options.shedding) {}

pool_core::~pool_core() = default;

void pool_core::stay_for_outstanding_work() noexcept {
  read([this](const scheduler& state) {
    if (state.has_outstanding_work()) self_ = weak_from_this().lock();
  });
}

void pool_core::finish_outstanding_work() noexcept {
  // The pool may terminate, and be destroyed, as soon as the count falls.
  const auto pinned = pin();
  if (!pinned) return;
  update([this](scheduler& state) {
    state.finish_outstanding_work();
    if (self_ && !state.has_outstanding_work()) self_.reset();
  });
}

pool_description pool_core::describe() const noexcept {
  const std::lock_guard lock(description_guard_);
  return description_;
}

void pool_core::set_description(pool_description text) noexcept {
  const std::lock_guard lock(description_guard_);
  description_.swap(text);
}

}  // namespace millrace::detail
