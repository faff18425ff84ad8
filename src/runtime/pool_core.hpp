#pragma once

#include "io/io_demand.hpp"
#include "io/io_thread.hpp"
#include "io/reactor.hpp"
#include "metrics/hooks.hpp"
#include "metrics/run_counts.hpp"
#include "queues/shedder.hpp"
#include "queues/work_queues.hpp"
#include "runtime/open_groups.hpp"
#include "runtime/pool_list.hpp"
#include "runtime/residence.hpp"
#include "scheduler/guarded_scheduler.hpp"
#include "tasks/completion_thread.hpp"
#include "time/deadline_set.hpp"
#include "time/deadline_thread.hpp"
#include "time/pool_clock.hpp"
#include "time/wall_thread.hpp"
#include "wait/baton.hpp"
#include "wait/wait_host.hpp"
#include "wait/waiting.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/options.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

namespace millrace::detail {

/// The parts of one pool, each of which guards its own state. The rest of this directory is functions over
/// them. What those functions do for a lower layer is virtual, and pool.cpp joins the two.
class pool_core : public wait_host,
                  protected deadline_client,
                  protected effect_runner,
                  public std::enable_shared_from_this<pool_core> {
 public:
  pool_core(const pool_core&) = delete;
  pool_core& operator=(const pool_core&) = delete;

  // The scheduler, as `guarded_scheduler` offers it.

  auto update(std::invocable<scheduler&> auto event) { return scheduler_.update(std::move(event)); }
  auto update_quietly(std::invocable<scheduler&> auto event) {
    return scheduler_.update_quietly(std::move(event));
  }
  auto read(std::invocable<const scheduler&> auto reader) const { return scheduler_.read(std::move(reader)); }
  bool wait_until(awaited_change change, time_point real_deadline,
                  std::predicate<const scheduler&> auto done) {
    const blocking_scope blocked(blocked_in::library);
    const blocked_call registered(real_deadline);
    return scheduler_.wait_until(change, real_deadline, std::move(done));
  }
  [[nodiscard]] std::uint64_t changes() const noexcept { return scheduler_.changes(); }
  void wait_for_change(std::uint64_t seen, time_point real_deadline) {
    scheduler_.wait_for_change(seen, real_deadline);
  }
  void waits_changed() noexcept final { scheduler_.count_change(); }

  [[nodiscard]] const published_state& published() const noexcept { return unlocked_.published; }
  [[nodiscard]] signal_bits signals() const noexcept { return published().signals(); }
  [[nodiscard]] bool signalled(signal_bits bits) const noexcept { return (signals() & bits) != 0; }
  [[nodiscard]] bool has_due_task() const noexcept {
    const time_point due = published().next_due();
    return due != never && due <= clock_.now();
  }
  [[nodiscard]] outstanding_work& outstanding() noexcept { return unlocked_.outstanding; }
  [[nodiscard]] taker_count& takers() noexcept { return unlocked_.takers; }

  // The other parts.

  [[nodiscard]] work_queues& queues() noexcept { return queues_; }
  [[nodiscard]] residence& home() const noexcept { return home_; }
  [[nodiscard]] atomic<std::size_t>& completion_visits() noexcept { return completion_visits_; }
  [[nodiscard]] reactor& io() noexcept { return io_; }
  [[nodiscard]] io_demand& demand_for_io() noexcept { return demand_for_io_; }
  [[nodiscard]] io_thread_handle& io_thread() noexcept { return io_thread_; }
  /// What the caller of `run()` writes. It is none of the scheduler's workers, and has no queue.
  [[nodiscard]] worker& runner() noexcept { return runner_; }
  [[nodiscard]] deadline_thread& deadlines() noexcept { return deadlines_; }
  [[nodiscard]] wall_thread& wall_waiter() noexcept { return wall_waiter_; }
  [[nodiscard]] completion_thread& completions() const noexcept { return completions_; }
  [[nodiscard]] deadline_set& task_deadlines() noexcept { return task_deadlines_; }
  [[nodiscard]] open_groups& outside_groups() noexcept { return outside_groups_; }
  baton* baton_in_use() noexcept final { return signalled(signal::baton) ? &baton_ : nullptr; }
  [[nodiscard]] drop_counts& drops() noexcept { return drops_; }
  [[nodiscard]] shedder* shedding() noexcept { return shedder_ ? &*shedder_ : nullptr; }
  [[nodiscard]] std::stop_source& shutdown_requests() noexcept { return shutdown_requests_; }
  [[nodiscard]] std::stop_source& stop_requests() noexcept { return stop_requests_; }

  /// The pool's name and sizes, for errors.
  [[nodiscard]] pool_description describe() const noexcept;
  void set_description(pool_description text) noexcept;

  /// For the destructor of the pool, and the end of outstanding work after it. The thread that posts a
  /// completion destroys its tracked executor afterwards, so this object stays for as long as there is one.
  void stay_for_outstanding_work() noexcept;
  void finish_outstanding_work() noexcept;

  /// A forked child has destroyed the pool. This object is never freed, since its threads cannot be joined.
  void leave_behind() noexcept {
    self_ = weak_from_this().lock();
    left_behind_ = true;
  }
  [[nodiscard]] bool left_behind() const noexcept { return left_behind_; }

  // Fixed at construction.

  [[nodiscard]] const std::string& name() const noexcept final { return name_; }
  [[nodiscard]] const pool_host& host() const noexcept { return host_; }
  [[nodiscard]] const hooks& reports() const noexcept { return reports_; }
  [[nodiscard]] const pool_clock& clock() const noexcept final { return clock_; }
  [[nodiscard]] const std::function<task(task)>& decorator() const noexcept { return decorator_; }
  [[nodiscard]] const os::inherited_attributes* attributes() const noexcept { return attributes_.get(); }
  /// Work carries the time at which it was queued.
  [[nodiscard]] bool measured() const noexcept { return measured_; }
  [[nodiscard]] after_throw on_throw() const noexcept { return on_throw_; }
  [[nodiscard]] bool terminates_on_throw() const noexcept final {
    return on_throw_ == after_throw::terminate;
  }
  /// Measured, observed, or to terminate on a throw.
  [[nodiscard]] bool instrumented() const noexcept { return instrumented_; }

  std::shared_ptr<task_owner> pin() noexcept final { return weak_from_this().lock(); }
  [[nodiscard]] bool left_in_parent() const noexcept final { return home_.in_forked_child(); }
  void count_timeout() noexcept final { drops_.timed_out.add_shared(); }
  void report(const std::exception_ptr& error) const noexcept final { reports_.uncaught(error); }
  [[nodiscard]] std::stop_token stop_token() const noexcept final { return stop_requests_.get_token(); }

  /// The life of a worker's thread. `first` may be empty.
  virtual void run_worker(worker& self, std::string_view thread_name, task& first) noexcept = 0;
  /// For a `measured` pool, after each post.
  virtual void handler_posted(std::size_t queue_size) noexcept = 0;

 protected:
  pool_core(pool_config config, pool_options& options, schedule_options scheduling, pool_host host);
  ~pool_core();

 private:
  std::shared_ptr<void> keep_alive() noexcept final {
    home_.settle();
    return weak_from_this().lock();
  }

  const std::string name_;
  const pool_host host_;
  const hooks reports_;
  const pool_clock clock_;
  const std::function<task(task)> decorator_;
  const std::shared_ptr<const os::inherited_attributes> attributes_;
  const after_throw on_throw_;
  const bool measured_, instrumented_;
  mutable residence home_;
  io_demand demand_for_io_;
  std::stop_source shutdown_requests_, stop_requests_;

  unlocked_state unlocked_;
  work_queues queues_;
  reactor io_;
  io_thread_handle io_thread_{io_};
  worker runner_;
  deadline_set task_deadlines_;
  deadline_thread deadlines_;
  wall_thread wall_waiter_;
  mutable completion_thread completions_;
  guarded_scheduler scheduler_;

  alignas(line_size) drop_counts drops_;
  std::optional<shedder> shedder_;
  baton baton_;
  open_groups outside_groups_;
  mutable spin_lock description_guard_;
  pool_description description_;
  std::shared_ptr<pool_core> self_;  // Guarded by the scheduler's lock.
  bool left_behind_ = false;
  atomic<std::size_t> completion_visits_{0};
  listed_pool listed_{*this};  // Last, so that the list shows a whole pool.
};

}  // namespace millrace::detail
