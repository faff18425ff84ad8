#pragma once

#include "base/os/float_environment.hpp"
#include "core/pool/park_hook.hpp"
#include "core/pool/pool_service.hpp"
#include "core/queues/shedder.hpp"
#include "core/scheduler/guarded_scheduler.hpp"
#include "core/task/pool_reports.hpp"

#include <millrace/detail/pool_base.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::detail {

/// What a pool notes of each job. Each includes those before it.
enum class bookkeeping : std::uint8_t { none, times, ids };

/// The parts of one pool, each of which guards its own state. The rest of this directory is functions over
/// them.
///
/// It is shared between the user's pool object, the pool's threads and any `pool_control`. That lets a task
/// destroy its own pool, and lets a metrics scrape race with the destructor.
class pool_core : public task_owner, protected effect_runner, public std::enable_shared_from_this<pool_core> {
 public:
  pool_core(const pool_core&) = delete;
  pool_core& operator=(const pool_core&) = delete;

  /// Returns null if `pool` is null.
  static pool_core* of(task_owner* pool) noexcept { return static_cast<pool_core*>(pool); }
  static pool_core& of(task_owner& pool) noexcept { return static_cast<pool_core&>(pool); }

  // Adding features, before the pool is used. Each lasts as long as the pool.

  enum class call_service : bool { on_rare_events, on_each_submission };
  void add_service(pool_service& service, call_service when = call_service::on_rare_events);
  void add_gate(gate& added);
  void set_driver(driver& source) noexcept;
  void set_park_hook(park_hook& hook) noexcept { park_hook_ = &hook; }

  [[nodiscard]] std::span<pool_service* const> services() const noexcept { return services_; }
  [[nodiscard]] std::span<pool_service* const> submission_services() const noexcept {
    return submission_services_;
  }
  [[nodiscard]] std::span<gate* const> gates() const noexcept { return gates_; }
  /// Needs set_driver().
  [[nodiscard]] driver& io() const noexcept { return *driver_; }
  /// Null if there is none.
  [[nodiscard]] park_hook* parking_hook() const noexcept { return park_hook_; }

  // The scheduler, as `guarded_scheduler` offers it.

  auto update(std::invocable<scheduler&> auto event) { return scheduler_.update(std::move(event)); }
  auto update_quietly(std::invocable<scheduler&> auto event) {
    return scheduler_.update_quietly(std::move(event));
  }
  auto read(std::invocable<const scheduler&> auto reader) const { return scheduler_.read(std::move(reader)); }
  /// For blocking until the scheduler's state changes.
  [[nodiscard]] guarded_scheduler& guarded() noexcept { return scheduler_; }

  // What the scheduler shows without its lock.

  [[nodiscard]] const published_state& published() const noexcept { return unlocked_.published; }
  [[nodiscard]] signal_bits signals() const noexcept { return published().signals(); }
  [[nodiscard]] bool signalled(signal_bits bits) const noexcept { return (signals() & bits) != 0; }
  [[nodiscard]] bool has_due_task() const noexcept { return clock_.has_reached(published().next_due()); }
  [[nodiscard]] outstanding_work& outstanding() noexcept { return unlocked_.outstanding; }
  [[nodiscard]] taker_count& takers() noexcept { return unlocked_.takers; }

  // The other parts.

  [[nodiscard]] work_queues& queues() noexcept { return queues_; }
  [[nodiscard]] held_tasks& held() noexcept { return held_; }
  [[nodiscard]] timer_thread& timers() noexcept { return timers_; }
  [[nodiscard]] process_guard& process() const noexcept final { return process_; }
  [[nodiscard]] drop_counts& drops() noexcept { return drops_; }
  [[nodiscard]] shedder* shedding() noexcept { return shedder_ ? &*shedder_ : nullptr; }
  [[nodiscard]] std::stop_source& shutdown_requests() noexcept { return shutdown_requests_; }
  [[nodiscard]] std::stop_source& stop_requests() noexcept { return stop_requests_; }

  [[nodiscard]] pool_description describe() const noexcept final;
  void set_description(pool_description text) noexcept;

  /// Keeps this object alive past the pool's destructor until all outstanding work has finished. A thread
  /// ends its outstanding work only after posting the completion, when the pool may already be destroyed.
  void stay_for_outstanding_work() noexcept;
  void finish_outstanding_work() noexcept;

  /// Called when a forked child destroys the pool. Leaks this object, since its threads cannot be joined.
  void leave_behind() noexcept {
    self_ = weak_from_this().lock();
    left_behind_ = true;
  }
  [[nodiscard]] bool left_behind() const noexcept { return left_behind_; }

  // Fixed before the pool is used.

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const pool_host& host() const noexcept { return host_; }
  [[nodiscard]] const pool_reports& reports() const noexcept final { return reports_; }
  [[nodiscard]] const pool_clock& clock() const noexcept final { return clock_; }
  [[nodiscard]] const std::function<task(task)>& decorator() const noexcept { return decorator_; }
  [[nodiscard]] const os::inherited_attributes* attributes() const noexcept { return attributes_.get(); }
  /// That of the thread that made the pool.
  [[nodiscard]] const float_environment& floating_point() const noexcept { return floating_point_; }
  /// The pool notes when each job is queued and started, as timing, shedding and a watchdog need.
  [[nodiscard]] bool measured() const noexcept { return measured_; }
  [[nodiscard]] after_throw on_throw() const noexcept { return on_throw_; }
  [[nodiscard]] bool terminates_on_throw() const noexcept final {
    return on_throw_ == after_throw::terminate;
  }
  /// Whether the pool is measured, has observers, or terminates on a throw.
  [[nodiscard]] bool instrumented() const noexcept { return instrumented_; }
  /// Whether even a task that has no record gets ids.
  [[nodiscard]] bool identifies_tasks() const noexcept { return identifies_tasks_; }
  /// Whether some gate has `applies_to_plain_tasks`.
  [[nodiscard]] bool gates_every_task() const noexcept { return gates_every_task_; }

  std::shared_ptr<task_owner> pin() noexcept final { return weak_from_this().lock(); }
  void count_timeout() noexcept final { drops_.timed_out.add_shared(); }
  [[nodiscard]] std::stop_token stop_token() const noexcept final { return stop_requests_.get_token(); }

  /// The body of a worker's thread. `first` may be empty.
  virtual void run_worker(worker& self, std::string_view thread_name, task& first) noexcept = 0;
  /// Called when the queue throws `error` for a task released from `held()`. The task counts as cancelled.
  virtual void fail_queueing(task_record& record, const std::exception_ptr& error) noexcept = 0;
  /// As wait_for_room(), but blocks, and throws what ended the wait. At `cancel_at`, in real time, it cancels
  /// the task.
  virtual void block_for_room(task& work, std::chrono::nanoseconds timeout, time_point cancel_at) = 0;

 protected:
  /// Moves from those `options` that the core uses and that are not in `config`.
  pool_core(pool_config config, pool_options& options, bookkeeping notes, pool_host host);
  ~pool_core();

 private:
  struct growth_timer final : timer {
    growth_timer() noexcept : timer(timer_clock::pool) {}
    void expire(task_owner& pool) noexcept override;
  };

  const std::string name_;
  const pool_host host_;
  const pool_reports reports_;
  const pool_clock clock_;
  const std::function<task(task)> decorator_;
  const std::shared_ptr<const os::inherited_attributes> attributes_;
  const float_environment floating_point_;
  const after_throw on_throw_;
  const bool measured_, identifies_tasks_, instrumented_;
  bool gates_every_task_ = false;
  mutable process_guard process_;
  std::vector<pool_service*> services_, submission_services_;
  std::vector<gate*> gates_;
  driver* driver_ = nullptr;
  park_hook* park_hook_ = nullptr;

  std::stop_source shutdown_requests_, stop_requests_;
  unlocked_state unlocked_;
  work_queues queues_;
  held_tasks held_;
  timer_thread timers_;
  growth_timer growth_check_;
  guarded_scheduler scheduler_;

  alignas(line_size) drop_counts drops_;
  std::optional<shedder> shedder_;

  mutable spin_lock description_guard_;
  pool_description description_;
  std::shared_ptr<pool_core> self_;  // Guarded by the scheduler's lock.
  bool left_behind_ = false;
};

}  // namespace millrace::detail
