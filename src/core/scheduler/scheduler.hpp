#pragma once

#include "core/policy/termination.hpp"
#include "core/queues/work_queues.hpp"
#include "core/scheduler/driver.hpp"
#include "core/scheduler/effects.hpp"
#include "core/scheduler/events.hpp"
#include "core/scheduler/life_cycle.hpp"
#include "core/scheduler/scheduler_hook.hpp"
#include "core/scheduler/unlocked_state.hpp"
#include "core/scheduler/waiter_queue.hpp"
#include "core/scheduler/worker_set.hpp"
#include "core/timers/timer_thread.hpp"

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace millrace::detail {

/// The parts of a pool that have locks of their own, or need none.
struct scheduler_context {
  work_queues& queues;
  held_tasks& held;
  const pool_clock& clock;
  unlocked_state& unlocked;
  timer_thread& timers;
  timer& growth_check;  ///< Calls scheduler::check_growth().
};

/// Owns the state behind a pool's decisions: its settings, its run state, its workers and its waiting
/// producers. An event comes in as a call, and `effects` come out of end_event(). It never unlocks or blocks,
/// and runs no user code but the clock. Reached only through `guarded_scheduler`.
class scheduler {
 public:
  scheduler(pool_config config, scheduler_context context);

  // Reading.

  [[nodiscard]] const pool_config& config() const noexcept { return config_; }
  [[nodiscard]] pool_limits limits() const noexcept;
  [[nodiscard]] const life_cycle& life() const noexcept { return life_; }
  [[nodiscard]] run_state state() const noexcept { return life_.state(); }
  [[nodiscard]] const worker_set& workers() const noexcept { return workers_; }
  [[nodiscard]] const worker_counts& counts() const noexcept { return workers_.counts(); }
  [[nodiscard]] const waiter_queue& waiters() const noexcept { return waiters_; }
  /// The queue sizes, ordered against every push and pop: see `published_state`.
  [[nodiscard]] backlog synced_backlog() const noexcept;
  [[nodiscard]] bool has_due_task() const noexcept;
  /// Whether a job is queued or due, and could still run.
  [[nodiscard]] bool work_waits() const noexcept;
  /// Whether work waits while the pool has no worker and is starting none.
  [[nodiscard]] bool stranded() const noexcept;
  /// Whether no job is running, waiting or due, and no worker is about to retire.
  [[nodiscard]] bool idle() const noexcept;
  /// Whether a thread is about to admit a producer, queue a job or retire.
  [[nodiscard]] bool is_about_to_change() const noexcept;
  [[nodiscard]] bool last_start_failed() const noexcept { return last_start_failed_; }
  [[nodiscard]] bool keeps_workers_after_stop() const noexcept;
  [[nodiscard]] growth_view view_for_growth() const noexcept;
  /// Leaves out the pending work of `except`.
  [[nodiscard]] termination_view view_for_termination(const scheduler_hook* except = nullptr) const noexcept;

  // For features.

  /// Does nothing if `hook` is already active. The hook must last as long as the pool.
  void activate(scheduler_hook& hook) noexcept;
  void set_delayed_tasks(delayed_tasks& tasks) noexcept { delayed_ = &tasks; }
  /// See `pool_limits::has_controller`.
  void set_has_controller(bool has_one) noexcept { has_controller_ = has_one; }
  /// Call before the first worker starts. Workers poll the driver only after start_polling().
  void set_driver(driver& source) noexcept { driver_ = &source; }
  [[nodiscard]] worker_set& workers() noexcept { return workers_; }
  /// These two take effect when the lock is released.
  void wake(parker& sleeper) noexcept;
  void wake_all_workers() noexcept { effects_.unpark_all = true; }
  void due_time_changed() noexcept { check_timer_owner_ = true; }
  /// Declares that the current event changes no signal and has no effect, so that end_event() is skipped.
  void changed_nothing() noexcept { changed_nothing_ = true; }
  /// Publishes the signals now, for an event that goes on to read the queues. Returns the previous signals.
  signal_bits publish() noexcept;

  // Admission: admitting.cpp.

  admission_result request_admission(const admission_request& request) noexcept;
  /// Reports that room in the queue, or a permit, was freed without the lock.
  void room_made() noexcept { wants_admission_ = true; }
  /// Reports that a job was queued without the lock.
  void job_queued(bool notify, spawn_cause cause) noexcept;
  /// `permits` and `chooser` may be null. See choose_victim().
  eviction_plan plan_eviction(permit_set* permits, gate* chooser) noexcept;
  void end_replacement() noexcept;

  // Producers that wait for room: waiting_producers.cpp.

  /// Takes `work` and returns its ticket. Returns zero, leaving `work` with the caller, if the pool is
  /// closed, `max_waiters` is reached or the task has ended.
  std::uint64_t add_waiter(task& work, const std::shared_ptr<completion_callback>& admitted,
                           task_owner& owner, bool outlasts_shutdown);
  /// Returns false if the producer is no longer waiting.
  bool set_waiter_timeout(std::uint64_t ticket, alarm_ptr timeout) noexcept;
  std::optional<waiter> remove_waiter(std::uint64_t ticket) noexcept;
  /// Removes a waiter whose task will run at once, bypassing the queue. Returns nothing if the task lacks a
  /// permit. See held_tasks::try_enter_now() for `may_borrow`.
  std::optional<waiter> take_waiter_to_run(std::uint64_t ticket, bool may_borrow) noexcept;
  /// Removes the first waiter past the ticket `after` that the closing pool refuses, and advances `after`.
  std::optional<waiter> remove_closed_out_waiter(std::uint64_t& after) noexcept;
  /// Tells the admitting thread whether to try the first waiter. If it returns false, that thread's role as
  /// admitter has ended. `blocked` says that the last attempt found no room.
  bool has_waiter_to_admit(bool blocked) noexcept;

  // Starting and ending threads: growing.cpp.

  /// Returns `spawn`, `retry`, or `saturated` if no worker is wanted.
  admission_result request_worker(spawn_cause cause) noexcept;
  /// Has this thread start a worker after the event, if `cause` calls for one.
  void spawn_if_wanted(spawn_cause cause) noexcept;
  /// Takes a vacant worker for a new thread. Its status becomes `auxiliary` with `own_loop`, else `starting`.
  spawn_order begin_spawn(decltype(worker::own_loop) own_loop = nullptr) noexcept;
  [[nodiscard]] bool may_wait_for_first_worker() const noexcept;
  void worker_started(worker& member, thread_handle thread, std::string name, bool has_task) noexcept;
  /// Returns true if the failure leaves work stranded. `member` may be null.
  bool spawn_failed(worker* member) noexcept;
  /// Starts a worker for a due task or for stranded work.
  void check_growth() noexcept;
  /// Asks for a new thread for a running worker. Returns `spawn`, `retry`, or `saturated` if the worker must
  /// keep its current thread.
  admission_result request_replacement(worker& member) noexcept;
  /// Reports that an exiting thread has been joined, or stays because its replacement failed to start.
  void leaving_thread_gone() noexcept;
  exit_plan worker_replaced(worker& member, thread_handle thread, std::string name) noexcept;
  exit_plan worker_exited(worker& member) noexcept;
  /// Until end_blocking(), the worker does not count toward `core_threads`. Returns false, doing nothing,
  /// unless the worker is running a job.
  bool begin_blocking(const worker& self) noexcept;
  void end_blocking() noexcept { --blocked_workers_; }
  /// Has up to `count` workers above least_workers() retire after their current job.
  void retire_workers(std::size_t count) noexcept { workers_to_retire_ = count; }
  [[nodiscard]] std::size_t least_workers() const noexcept;
  /// Leaves the old settings in `other`.
  void swap_settings(pool_config& other) noexcept;

  // Workers that have no job: idling.cpp.

  /// Decides what an idle worker does next, and fills `next` for `run_due_task`. After `take_job` the worker
  /// counts in `taker_count` until it has a job or calls again.
  idle_plan next_idle_step(worker& self, idle_spell& spell, job& next) noexcept;

  // Delayed tasks: timing.cpp.

  /// Pops the first delayed task if it is due by `due_by`. Otherwise returns an empty job.
  job pop_delayed(time_point due_by) noexcept;
  /// Returns true if the record was among the delayed tasks. The caller then owns their reference to it.
  bool remove_delayed(task_record& record) noexcept { return delayed_->remove(*this, record); }

  // The driver: polling.cpp.

  void start_polling() noexcept { is_polling_ = true; }
  [[nodiscard]] bool is_polling() const noexcept { return is_polling_; }
  /// Reports that more I/O operations are ready than one running worker should handle alone.
  void io_backlog_found() noexcept { io_backlog_ = wants_notify_ = true; }
  /// Called before an idle poller's operation queues a handler. Returns true if `self` now counts as running.
  bool poller_found_work(worker& self) noexcept;
  /// Wakes the worker that waits in the driver, unless that worker is `except`.
  void wake_poller(const worker* except) noexcept;
  /// Call regularly. `any_unanswered` says that some thread has not left the driver when interrupted.
  void check_for_stuck_pollers(bool any_unanswered) noexcept;

  // Closing: closing.cpp.

  void begin_shutdown_call(run_state next) noexcept;
  void end_shutdown_call() noexcept { life_.end_shutdown_call(); }
  bool begin_destruction() noexcept { return life_.begin_destruction(); }
  void end_destruction() noexcept { unlocked_.published.destroyed_.store(true); }
  /// Ends one piece of outstanding work for which `outstanding_work::try_finish()` returned false.
  void finish_outstanding_work() noexcept;
  /// Counts the calls of finish_outstanding_work(), which reveals work whose start the scheduler never saw.
  [[nodiscard]] std::uint64_t outstanding_work_finished() const noexcept {
    return outstanding_work_finished_;
  }
  /// Exact only while no worker runs.
  [[nodiscard]] std::size_t outstanding_work_count() const noexcept;
  [[nodiscard]] bool has_outstanding_work() const noexcept { return outstanding_work_count() != 0; }
  /// Returns a ticket for the callback, or zero if the pool has already terminated.
  std::uint64_t add_termination_callback(const std::shared_ptr<completion_callback>& terminated);
  life_cycle::callbacks::node_type take_termination_callback(std::uint64_t ticket) noexcept {
    return life_.take_callback(ticket);
  }
  life_cycle::callbacks terminated() noexcept;

 private:
  friend class guarded_scheduler;

  /// Publishes the signals, and returns the effects that the new state calls for. Without `may_run_user_code`
  /// it does not begin termination, which is left to the thread that made termination possible.
  effects end_event(bool may_run_user_code) noexcept;
  void notify_if_jobs_wait() noexcept;
  void notify_one() noexcept;
  void ensure_standby_for_driver() noexcept;
  void ensure_timer_owner() noexcept;
  void ensure_retirement() noexcept;
  void assign(worker& member, worker_status next) noexcept;

  void for_each_hook(std::invocable<scheduler_hook&> auto visit) const noexcept {
    for (scheduler_hook* hook = hooks_; hook != nullptr; hook = hook->next_) visit(*hook);
  }
  [[nodiscard]] pending_work pending_in_hooks(const scheduler_hook* except = nullptr) const noexcept;
  [[nodiscard]] time_point keeps_workers_until() const noexcept;
  [[nodiscard]] bool has_delayed() const noexcept { return delayed_ != nullptr && !delayed_->empty(); }
  [[nodiscard]] time_point next_due() const noexcept {
    return delayed_ != nullptr ? delayed_->next_due() : never;
  }

  admission_result request_reservation(const admission_request& request, admission_view view) noexcept;
  admission_result request_permits(const admission_request& request, permit_set& permits,
                                   admission_view view) noexcept;
  bool try_reserve_room(const admission_request& request, const admission_view& view, bool may_run) noexcept;

  [[nodiscard]] bool grows_for_waiters() const noexcept;
  [[nodiscard]] permit* refusing_permit(const permit_set& producer,
                                        const gate_decision& decision) const noexcept;
  [[nodiscard]] std::size_t producers_left_to_controller() const noexcept;
  bool set_aside_if_refused(permit_set& producer) noexcept;
  bool recall_waiter() noexcept;

  [[nodiscard]] bool tasks_are_stranded() const noexcept;
  [[nodiscard]] bool thread_may_leave() const noexcept;
  [[nodiscard]] bool has_extra_workers() const noexcept;
  [[nodiscard]] bool has_unwanted_workers() const noexcept;
  [[nodiscard]] bool leaves_when_idle(const worker& member) const noexcept;
  [[nodiscard]] bool worker_about_to_retire() const noexcept;
  [[nodiscard]] time_point retirement_time(const worker& member) const noexcept;
  [[nodiscard]] std::size_t stuck_pollers() const noexcept;
  exit_plan plan_exit(thread_handle own) noexcept;

  [[nodiscard]] idle_view view_for_idling(const worker& self, const idle_spell& spell) const noexcept;
  idle_view keep_to_due_tasks(const worker& self, idle_view view) noexcept;
  void resume_search(worker& self, idle_spell& spell) noexcept;
  void stop_idling(worker& self, worker_status next, bool takes_job) noexcept;
  idle_plan fall_asleep(worker& self, idle_action how, bool renew_period) noexcept;
  void begin_standby_period(const worker& member) noexcept;

  work_queues& queues_;
  held_tasks& held_;
  const pool_clock& clock_;
  unlocked_state& unlocked_;
  timer_thread& timers_;
  timer& growth_check_;

  scheduler_hook* hooks_ = nullptr;
  delayed_tasks* delayed_ = nullptr;
  driver* driver_ = nullptr;

  pool_config config_;
  life_cycle life_;
  worker_set workers_;
  waiter_queue waiters_;
  std::uint64_t outstanding_work_finished_ = 0;

  // Growth.
  time_point first_start_overdue_{};                    // In real time.
  time_point next_growth_attempt_ = time_point::min();  // After a failed start, by the pool's clock.
  std::size_t handler_limit_ = unbounded;               // The limit last set on the shared handler queue.
  bool last_start_failed_ = false;
  bool has_controller_ = false;
  std::size_t threads_unjoined_ = 0;  // Threads that have given up their worker, or are about to.
  time_point leaving_overdue_{};      // In real time.
  std::size_t blocked_workers_ = 0, workers_to_retire_ = 0;

  // Idling.
  bool has_spinner_ = false;                 // At most one worker spins.
  bool sleeper_ignores_keep_alive_ = false;  // A worker fell asleep while none could retire.
  bool sleeper_expects_work_ = false;        // A worker fell asleep while more work could come.

  // Polling.
  bool is_polling_ = false;
  bool io_backlog_ = false;        // Reset when a worker stops being idle.
  bool has_stuck_poller_ = false;  // As of the last check_for_stuck_pollers().

  // One thread at a time admits waiters, which keeps their order.
  bool admitting_ = false;
  bool wants_admission_ = false;      // Room may have appeared since that thread last tried.
  bool wants_idle_admitter_ = false;  // That thread has left the remaining waiters to an idle worker.
  std::size_t admissions_owed_ = 0;   // Attempts that it must make before it may hand over.

  // Gathered during one event.
  effects effects_;
  bool changed_nothing_ = false;
  bool wants_notify_ = false;
  bool check_timer_owner_ = false;
  /// A worker that stopped being idle in this event. Jobs that counted on it may need another worker woken.
  struct former_idler {
    std::size_t worker;
    std::size_t jobs_taken;
  };
  std::optional<former_idler> left_idleness_;
};

}  // namespace millrace::detail
