#include "core/pool/pool_core.hpp"

#include "core/gates/limit_views.hpp"

#include <mutex>
#include <stdexcept>

namespace millrace::detail {

pool_core::pool_core(pool_config config, pool_options& options, bookkeeping notes, pool_host host)
    : name_(config.name),
      host_(host),
      reports_(name_, std::move(options.observers), std::move(options.on_uncaught)),
      clock_(std::move(options.clock)),
      decorator_(std::move(options.decorate)),
      attributes_(os::capture_attributes()),
      on_throw_(options.on_throw),
      measured_(notes >= bookkeeping::times),
      identifies_tasks_(notes == bookkeeping::ids || reports_.observed()),
      instrumented_(measured_ || identifies_tasks_ || on_throw_ == after_throw::terminate),
      queues_(queue_maker::make(options.queue, config.max_threads, reports_)),
      held_(queues_.tasks(), config.queue_capacity),
      timers_(*this, name_ + "-time", config.max_threads, attributes_.get()),
      scheduler_(*this, std::move(config), {queues_, held_, clock_, unlocked_, timers_, growth_check_}),
      shedder_(options.shedding) {
  if (gate* of_queue = queues_.tasks().own_gate()) add_gate(*of_queue);
}

pool_core::~pool_core() = default;

void pool_core::add_service(pool_service& service, call_service when) {
  services_.push_back(&service);
  if (when == call_service::on_each_submission) submission_services_.push_back(&service);
}

void pool_core::add_gate(gate& added) {
  // Leave room for one gate that a task brings with it.
  if (gates_.size() + 1 >= most_gates) throw std::length_error("millrace: a pool has too many gates");
  gates_.push_back(&added);
  gates_every_task_ = gates_every_task_ || added.rules.applies_to_plain_tasks;
}

void pool_core::set_driver(driver& source) noexcept {
  driver_ = &source;
  update_quietly([&source](scheduler& state) { state.set_driver(source); });
}

void pool_core::growth_timer::expire(task_owner& pool) noexcept {
  of(pool).update([](scheduler& state) { state.check_growth(); });
}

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
