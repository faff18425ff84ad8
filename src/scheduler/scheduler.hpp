#pragma once

#include "io/reactor.hpp"
#include "policy/admission.hpp"
#include "policy/growth.hpp"
#include "policy/idling.hpp"
#include "policy/polling.hpp"
#include "policy/signals.hpp"
#include "policy/termination.hpp"
#include "queues/work_queues.hpp"
#include "scheduler/coroutine_set.hpp"
#include "scheduler/effects.hpp"
#include "scheduler/held_tasks.hpp"
#include "scheduler/life_cycle.hpp"
#include "scheduler/sizing_state.hpp"
#include "scheduler/spare_state.hpp"
#include "scheduler/timer_set.hpp"
#include "scheduler/unlocked_state.hpp"
#include "scheduler/waiter_queue.hpp"
#include "scheduler/worker_set.hpp"
#include "time/deadline_set.hpp"
#include "time/pool_clock.hpp"

#include <millrace/options.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace millrace::detail {

/// A worker that is `starting`, and how to make its thread. No worker means that there was no memory for one.
struct spawn_order {
  worker* member = nullptr;
  thread_factory factory{};
  std::uint64_t number = 0;
};

/// What a submitter does if the pool is saturated.
enum class if_saturated : std::uint8_t { gives_up, follows_policy, waits };

struct permit_request {
  bool is_coroutine = false;
  bool for_waiter = false;  ///< For the first waiter of that kind, and not for a newcomer behind them all.
  bool may_wait = true;     ///< See `admission_view`.
  bool spawn_failed = false;
  bool in_a_hurry = false;
  bool is_member = false;     ///< Of an open group. A waiter's own counts instead, as does its turn.
  task_turn* turn = nullptr;  ///< Null if nothing can hold the task back.
  bool replaces = false;      ///< It gets the place of a task that was evicted for it.
  std::size_t overdraft = 0;  ///< For that, how far a lowered capacity was exceeded before.
  if_saturated then = if_saturated::gives_up;
};

/// If it names a task, the caller evicts that and then calls give_up_replacement().
struct eviction_plan {
  record_ptr<> victim{};
  bool from_queue = false;  ///< Whichever the queue would sacrifice.
  std::size_t overdraft = 0;
  bool retry = false;  ///< A worker is about to pop a task, which would pass for one that waits.
};

/// After `queue` or `spawn`, the caller holds a reserved place or `spawn`, and a coroutine's permit. After
/// `queue` or `hold` its turn has entered, and after `hold` it has a coroutine's permit too.
struct admission_result {
  admission verdict;
  spawn_order spawn{};
};

/// What a worker remembers from one idle step to the next.
struct idle_spell {
  bool ran_due_task = false;
  bool may_spin = false;
  bool io_ready = false;      ///< It has run an operation, which more may follow, or its poll is overdue.
  bool counted_idle = false;  ///< Others have been able to see it idle, and so to count on it.
  bool offered_to_waiters = false;
  bool slept = false;
  std::optional<idle_action> last_action{};
};

struct idle_plan {
  idle_action action;
  bool only_tasks = false, only_handlers = false, handlers_first = false,
       take_lone = false;  ///< For `take_job`.
  // For sleeping.
  time_point real_deadline = never;
  bool punctual = false;  ///< A scheduled task is due then.
  bool pool_is_idle = false;
};

enum class coroutine_end : std::uint8_t {
  own,
  cancelled,  ///< The pool has asked it to stop.
  counted     ///< The pool has terminated, and counted it as abandoned.
};

/// How long a closing pool waits for the coroutine tasks that it has cancelled.
inline constexpr std::chrono::seconds time_to_unwind{1};

enum class fallback_action : std::uint8_t { sleep, wait_for_io, run_handlers, leave };

struct fallback_plan {
  fallback_action action;
  time_point real_deadline = never;  ///< For `sleep`.
};

/// The parts of a pool that are safe to use from any thread.
struct scheduler_context {
  work_queues& queues;
  reactor& io;
  const worker& runner;
  const pool_clock& clock;
  unlocked_state& unlocked;
  deadline_set& task_deadlines;
  std::size_t max_per_key = unbounded;
};

/// Owns the state behind a pool's decisions. An event comes in as a call, and `effects` come out of
/// end_event(). It never unlocks or blocks, and runs no user code but the clock. Reached only through
/// `guarded_scheduler`.
class scheduler {
 public:
  scheduler(pool_config config, schedule_options scheduling, bool has_watchdog, scheduler_context context);

  // Reading.

  [[nodiscard]] const pool_config& config() const noexcept { return config_; }
  [[nodiscard]] run_state state() const noexcept { return life_.state(); }
  [[nodiscard]] const worker_set& workers() const noexcept { return workers_; }
  [[nodiscard]] const timer_set& timers() const noexcept { return timers_; }
  [[nodiscard]] const coroutine_set& coroutines() const noexcept { return coroutines_; }
  [[nodiscard]] const held_tasks& held() const noexcept { return held_; }
  /// The places in the queue that tasks which may run can have.
  [[nodiscard]] std::size_t runnable_capacity() const noexcept { return queue_limit_; }
  /// Those that were queued or held back.
  [[nodiscard]] std::uint64_t tasks_accepted() const noexcept;
  [[nodiscard]] std::size_t waiting_producers() const noexcept { return waiters_.size(); }

  [[nodiscard]] bool has_due_task() const noexcept;
  /// A job is queued or due, and could still run.
  [[nodiscard]] bool work_waits() const noexcept;
  [[nodiscard]] bool stranded() const noexcept;
  /// Nothing runs, waits or is due, and no worker is about to retire.
  [[nodiscard]] bool idle() const noexcept;
  /// Under the wait registry's lock. Empty unless every worker is asleep, or runs a task that is at rest. The
  /// number stays the same for as long as they do.
  [[nodiscard]] std::optional<std::uint64_t> rest_mark() const noexcept;

  // Admission.

  admission_result request_permit(const permit_request& request) noexcept;
  /// Whether the queue holds a task that no idle worker is about to take. If so, takes a coroutine's permit.
  bool prepare_to_evict(bool is_coroutine) noexcept;
  /// For a coroutine that needs no place in the queue. False if the pool is closed, or waiters come first.
  bool take_coroutine_permit(bool is_member) noexcept;
  void release_coroutine_permit() noexcept;
  /// A place in the queue was freed without the lock.
  void room_made() noexcept { wants_admission_ = true; }
  /// A job was queued without the lock.
  void job_queued(bool notify, spawn_cause cause) noexcept;

  // Keys, groups and tenants.

  static constexpr std::chrono::nanoseconds never_ran{-1};

  /// For a task that needs no place in the queue. With `may_borrow` it will run on this thread, and may use
  /// the tenant's turn of a task that the thread is inside.
  bool take_turn_now(task_turn& turn, bool may_borrow) noexcept;
  /// After `admission::hold`, takes over a reference to `record`. False, leaving it, if the task has ended.
  bool hold(task_record& record, task_turn& turn, task_owner& owner) noexcept;
  /// A task that counted as queued has started.
  void turn_began(task_turn& turn) noexcept;
  void turn_ended(task_turn& turn, std::chrono::nanoseconds ran) noexcept;
  void tenants_turn_ended(task_turn& turn, std::chrono::nanoseconds ran) noexcept;
  /// True if it was held. The caller then has that reference.
  bool withdraw_held(task_record& record) noexcept;
  /// The oldest held task. Empty if there is none, or its submitter has yet to bring it.
  task pop_held() noexcept;
  /// Where tasks may be held back. Keeps the place that the eviction frees from everybody else.
  eviction_plan plan_eviction(task_turn* turn, bool is_coroutine) noexcept;
  void give_up_replacement() noexcept;

  // Waits, and the spares that they call for. See `wait_host`.
  /// For a task that is held back or waits for room, and that this thread will run. Empty unless it may
  /// start.
  std::optional<waiter> take_awaited(task_record& record, const task_owner& owner) noexcept;
  task_needs needs_of(task_record& record, const task_owner& owner, const known_limits& is_known);
  void lend_tenants_turn(task_record& borrower, const task_record& lender, const task_owner& owner) noexcept;
  /// Whether it is a worker or a spare that is inside a job, or about to be.
  [[nodiscard]] bool has_job(const worker& member) const noexcept;
  staffing look_at_threads();
  void watch_for_handlers(time_point real_time) noexcept { spares_.review_if_handler_waits = real_time; }
  spare_call call_spare(spare_orders& orders) noexcept;
  /// Empty if a worker has been free since the call.
  std::optional<spawn_order> begin_spare() noexcept;
  void spare_started(worker& member, thread_handle thread, std::string name) noexcept;
  /// `member` may be null.
  void spare_failed(worker* member) noexcept;
  spare_job take_spare_job(const worker& self) noexcept;
  /// For a spare that has no job. It is now the idle one, or else `exiting`.
  bool spare_stays(worker& self) noexcept;
  /// For a worker that has ended a job. In a pool of one it must stand aside until no spare has a job, and is
  /// then unparked. Otherwise it could block, with the baton, on a mutex that such a job holds.
  bool must_stand_aside(worker& self) noexcept;
  /// Returns their tasks, to be released outside the lock.
  std::vector<record_ptr<>> withdraw_spare_orders() noexcept;

  // Producers that wait for room.

  /// Takes `work` and returns its ticket. Zero, leaving it, if it cannot wait or its task has ended.
  std::uint64_t add_waiter(task& work, const std::shared_ptr<completion_callback>& admitted,
                           task_owner& owner, bool outlasts_shutdown);
  /// False if it has left.
  bool set_patience(std::uint64_t ticket, alarm_id alarm) noexcept;
  std::optional<waiter> remove_waiter(std::uint64_t ticket) noexcept;
  /// The next after the ticket `after` that a closing pool refuses. Moves `after` on.
  std::optional<waiter> remove_closed_out_waiter(std::uint64_t& after) noexcept;
  /// For the thread that admits waiters: whether a coroutine is next, or nothing if that thread is done, and
  /// no longer the one. It is `blocked` if the last waiter found no room.
  std::optional<bool> next_waiter(bool blocked) noexcept;
  std::optional<waiter> take_waiter(bool is_coroutine) noexcept;
  /// The same for a new worker, unless that waiter would have to wait for its turn.
  std::optional<waiter> take_waiter_in_turn(bool is_coroutine) noexcept;

  // Starting and ending threads.

  /// `spawn`, `retry`, or `saturated` if no worker is wanted.
  admission_result request_worker(spawn_cause cause) noexcept;
  void worker_started(worker& member, thread_handle thread, std::string name, bool has_task) noexcept;
  /// True if that leaves work stranded. `member` may be null.
  bool spawn_failed(worker* member) noexcept;
  void worker_demoted(const worker& member) noexcept { workers_.set_tenure(member, tenure::demoted); }
  /// For a running worker: `spawn` with how to make its new thread, `retry`, or `saturated` if it keeps this
  /// one.
  admission_result request_replacement(worker& member) noexcept;
  /// A thread that was leaving has been joined, or stays because no other could be started.
  void departure_ended() noexcept;
  /// What an exiting thread must do last.
  struct exit_plan {
    thread_handle thread;
    bool detach;  ///< It is its own: the pool was destroyed on it, and has nobody left to join it.
  };
  exit_plan worker_replaced(worker& member, thread_handle thread, std::string name) noexcept;
  exit_plan worker_exited(worker& member) noexcept;
  thread_handle take_last_exited() noexcept { return workers_.exchange_last_exited({}); }

  // Workers that block, and the controller of `growth::adaptive`.

  /// False, doing nothing, unless it is running a job.
  bool begin_blocking(const worker& self) noexcept;
  void end_blocking() noexcept { --sizing_.blocked; }
  /// Those that no idle worker is about to take. None if the controller has nothing to decide.
  [[nodiscard]] std::size_t unserved_jobs() const noexcept;
  [[nodiscard]] std::size_t least_workers() const noexcept;
  /// The caller starts any new workers. After `no_backlog` it takes no more samples until it is asked to.
  void resize(const sizing_decision& decision) noexcept;
  void sampling_failed() noexcept;
  [[nodiscard]] const sizing_decision& last_sizing() const noexcept { return sizing_.decision; }

  // Idling.

  /// Fills `next` for `run_due_task`. After `take_job` the worker is a taker, until it has a job or calls
  /// again.
  idle_plan next_idle_step(worker& self, idle_spell& spell, job& next) noexcept;

  // I/O.

  void io_started() noexcept { has_io_ = true; }
  /// A running worker has more operations ready than it should run alone.
  void io_backlog_found() noexcept { io_backlog_ = wants_notify_ = true; }
  /// For a poller whose operation is about to queue a handler. True if it now counts as running.
  bool poller_found_work(worker& self) noexcept;
  /// Has it take its next idle step, unless it is `except`.
  void wake_poller(const worker* except) noexcept;
  fallback_plan next_io_thread_step() noexcept;
  /// Whether the I/O thread has left the reactor for good, if the pool has been stopped.
  [[nodiscard]] bool io_thread_has_stopped() const noexcept {
    return !life_.was_stopped() || io_thread_.status == fallback_status::off;
  }
  void context_shared() noexcept;
  void context_restarted() noexcept { context_work_ = after_restart(context_work_); }

  // The runner, which is the caller of `run()`.

  /// False if there is one already.
  bool runner_arrived() noexcept;
  void runner_left() noexcept;
  fallback_plan next_runner_step() noexcept;
  /// Null unless it is running handlers.
  [[nodiscard]] const worker* busy_runner() const noexcept {
    return runner_busy_ ? &runner_thread_ : nullptr;
  }
  [[nodiscard]] const worker& runner() const noexcept { return runner_thread_; }
  [[nodiscard]] bool runner_is_off() const noexcept { return runner_.status == fallback_status::off; }

  // Scheduled tasks.

  /// After `queue` the scheduler has `work`, unless that had ended. `wall_due` takes the place of `due`.
  admission_result schedule(task& work, time_point due, std::optional<wall_time> wall_due, task_owner& owner,
                            bool may_wait, bool tried_spawn);
  /// Puts a series back after a run. False if it is to end.
  bool reschedule(task_record& series) noexcept;
  void set_period(task_record& series, std::chrono::nanoseconds period) noexcept;
  void forget_series(const task_record& series) noexcept { timers_.forget_series(series); }
  /// The first scheduled task, due or not. Needs one.
  job pop_scheduled() noexcept;
  /// True if it was there. The caller then has the queue's reference.
  bool unschedule(task_record& record) noexcept;
  /// Takes a record out and claims it, if it is due. Returns when that was. One that is `condemned` stays.
  std::optional<time_point> claim_if_due(task_record& record) noexcept;
  void check_growth() noexcept;
  void clock_jumped() noexcept;
  /// Gives the workers those tasks whose wall time has come, and returns the next such time.
  wall_time check_wall_clock() noexcept;

  // Coroutine tasks.

  void add_coroutine(task_record& record) { coroutines_.add_started(record); }
  coroutine_end remove_coroutine(task_record& record) noexcept;
  /// For the destructor. Returns those that it must ask to stop.
  std::vector<record_ptr<>> cancel_coroutines();
  /// They have had their time, so a stop gives them no more.
  void end_unwinding() noexcept { unwinding_ends_ = time_point::min(); }
  /// The time to unwind runs from the last progress.
  void extend_unwinding() noexcept;
  /// For a worker that will not come back from the job that it had at the stop.
  void last_job_ended(const worker& self) noexcept;
  record_ptr<> take_suspended_coroutine() noexcept { return coroutines_.take_any_started(); }
  void count_coroutine(bool threw, std::chrono::nanoseconds length) noexcept {
    coroutines_.count_run(threw, length);
  }

  // Configuration and closing.

  /// Leaves the old settings in `other`.
  void swap_settings(pool_config& other) noexcept;
  void begin_shutdown_call(run_state next) noexcept;
  void end_shutdown_call() noexcept { life_.end_shutdown_call(); }
  bool begin_destruction() noexcept { return life_.begin_destruction(); }
  void end_destruction() noexcept { unlocked_.published.destroyed_.store(true); }
  /// For what `outstanding_work::try_finish()` would not do.
  void finish_outstanding_work() noexcept;
  [[nodiscard]] bool has_outstanding_work() const noexcept;
  /// Zero if the pool has terminated.
  std::uint64_t add_termination_callback(const std::shared_ptr<completion_callback>& terminated);
  life_cycle::callbacks::node_type take_termination_callback(std::uint64_t ticket) noexcept {
    return life_.take_callback(ticket);
  }
  life_cycle::callbacks terminated() noexcept;

 private:
  friend class guarded_scheduler;

  /// The I/O thread or the runner.
  struct fallback {
    bool present = false;
    fallback_status status = fallback_status::off;  // Only the thread itself sets `off`, outside the reactor.
    std::chrono::milliseconds period{1};
    time_point period_ends{};
    std::uint64_t service_seen = 0;
  };

  /// Publishes the signals, and says what the state now calls for. Without `may_run_user_code`, it leaves
  /// termination to the thread that brought it about.
  effects end_event(bool may_run_user_code) noexcept;
  /// Returns the signals that were up before.
  signal_bits publish() noexcept;
  void notify_if_jobs_wait() noexcept;
  void notify_one() noexcept;
  void cover_io() noexcept;
  bool cover_fallback(fallback& thread, const fallback_view& view) noexcept;
  void cover_context() noexcept;
  void cover_timers() noexcept;
  void cover_retirement() noexcept;
  void cover_backlog() noexcept;

  [[nodiscard]] pool_limits limits() const noexcept;
  [[nodiscard]] const worker_counts& counts() const noexcept { return workers_.counts(); }
  [[nodiscard]] backlog synced_backlog() const noexcept;
  [[nodiscard]] growth_view view_for_growth() const noexcept;
  [[nodiscard]] termination_view view_for_termination() const noexcept;
  /// The same without the work of a shared `io_context`.
  [[nodiscard]] termination_view view_of_own_work() const noexcept;
  [[nodiscard]] fallback_view view_for_io_thread() const noexcept;
  [[nodiscard]] fallback_view view_for_runner() const noexcept;
  [[nodiscard]] std::uint64_t service_by_others(const fallback& thread) const noexcept;
  [[nodiscard]] idle_view view_for_idling(const worker& self, const idle_spell& spell) const noexcept;
  [[nodiscard]] bool has_spare_workers() const noexcept;
  [[nodiscard]] bool has_unwanted_workers() const noexcept;
  [[nodiscard]] bool awaits_backlog() const noexcept;
  [[nodiscard]] std::size_t producers_left_to_controller() const noexcept;
  [[nodiscard]] bool controller_owes_worker() const noexcept;
  [[nodiscard]] time_point retirement_time(const worker& member) const noexcept;
  [[nodiscard]] bool may_wait_for_first_worker() const noexcept;
  [[nodiscard]] bool tasks_are_stranded() const noexcept;
  [[nodiscard]] bool thread_may_leave() const noexcept;
  [[nodiscard]] bool leaves_when_idle(const worker& member) const noexcept;
  [[nodiscard]] bool worker_about_to_retire() const noexcept;
  [[nodiscard]] bool allows_series() const noexcept;

  admission_result request_place(const permit_request& request, admission_view view) noexcept;
  admission_result request_turn(const permit_request& request, task_turn& turn, admission_view view) noexcept;
  [[nodiscard]] room_view room() const noexcept;
  [[nodiscard]] turn_decision decide(const task_turn& turn, bool replaces) const noexcept;
  [[nodiscard]] eviction_plan choose_victim(const task_turn* turn) const noexcept;
  [[nodiscard]] bool grows_for_waiters() const noexcept;
  [[nodiscard]] std::size_t limit_in_the_way(const task_turn& turn) const noexcept;
  bool reserve_place(const permit_request& request, const admission_view& view, bool may_run) noexcept;
  void update_queue_limit() noexcept;
  void send_to_queue(turn_chain released) noexcept;
  void end_turn(task_turn& turn, std::chrono::nanoseconds ran = never_ran) noexcept;
  bool set_aside_if_refused(task_turn* turn) noexcept;
  bool recall_waiter() noexcept;

  static task_turn* lender_on_this_thread(const run_limit& tenant) noexcept;
  std::optional<task_location> lasting_location(task_record& record, const task_owner& owner) const noexcept;
  [[nodiscard]] const waiter* waiter_of(const task_record& record) const noexcept;
  void dismiss_spares() noexcept;
  [[nodiscard]] bool watches_for_handlers() const noexcept;
  [[nodiscard]] bool worker_stands_aside() const noexcept;
  void give_to_spare(const task_turn& released) noexcept;
  void cover_spares() noexcept;
  void begin_unwinding() noexcept;
  [[nodiscard]] bool is_unwinding() const noexcept;

  void assign(worker& member, worker_status next) noexcept;
  void spawn_if_wanted(spawn_cause cause) noexcept;
  spawn_order begin_spawn(worker_status status = worker_status::starting) noexcept;
  exit_plan plan_exit(thread_handle own) noexcept;
  idle_view keep_to_due_tasks(const worker& self, idle_view view) noexcept;
  void resume_search(worker& self, idle_spell& spell) noexcept;
  void stop_idling(worker& self, worker_status next, bool takes_job) noexcept;
  idle_plan fall_asleep(worker& self, idle_action how, bool renew_period) noexcept;
  void begin_standby_period(const worker& member) noexcept;
  void begin_fallback_period(fallback& thread, std::chrono::milliseconds length) noexcept;
  fallback_plan step_fallback(fallback& thread, fallback_view view) noexcept;
  void cover_stuck_pollers() noexcept;
  [[nodiscard]] std::size_t stuck_pollers() const noexcept;

  [[nodiscard]] bool has_due_wall_task() const noexcept;
  void push_on_wall_clock(task_record& record, wall_time due) noexcept;
  void move_due_wall_tasks(wall_time wall_now) noexcept;
  void wall_task_fell_due(task_record& record, time_point now) noexcept;
  void close_wall_tasks(bool keep_series, bool keep_delayed) noexcept;

  work_queues& queues_;
  reactor& io_;
  const worker& runner_thread_;
  const pool_clock& clock_;
  unlocked_state& unlocked_;
  deadline_set& task_deadlines_;
  const schedule_options schedule_limits_;
  const bool has_watchdog_;

  pool_config config_;
  life_cycle life_;
  worker_set workers_;
  waiter_queue waiters_;
  timer_set timers_;
  time_point last_wall_check_{};   // By the pool's clock.
  wall_time last_wall_reading_{};  // What the wall clock said then.
  spare_state spares_;

  // Coroutine tasks.
  coroutine_set coroutines_;
  bool cancels_coroutines_ = false;
  time_point unwinding_ends_ = never;  // In real time. It does not end while there are last_jobs_.
  std::size_t last_jobs_ = 0;          // Those that the workers had at the stop, and still have.

  // Tasks that are held back.
  held_tasks held_;

  std::size_t queue_limit_;  // What the queue was last told.
  std::size_t places_for_replacements_ = 0;
  std::uint64_t held_arrivals_ = 0, held_departures_ = 0;  // The second only for the queue.
  mutable std::uint64_t accepted_so_far_ = 0;

  // Growth.
  time_point first_start_overdue_{};                    // In real time.
  time_point next_growth_attempt_ = time_point::min();  // After a failed start, by the pool's clock.
  std::size_t handler_limit_ = unbounded;               // What the shared queue of handlers was last told.
  bool last_start_failed_ = false;
  std::size_t threads_unjoined_ = 0;  // They have no worker any more, or are about to hand it on.
  time_point departure_overdue_{};    // In real time.
  sizing_state sizing_;

  // Idling.
  bool has_spinner_ = false;
  bool sleeper_ignores_keep_alive_ = false;  // One fell asleep while the pool had no worker to spare.
  bool sleeper_expects_work_ = false;        // One fell asleep while more work could come.

  // I/O.
  bool has_io_ = false;
  bool io_backlog_ = false;  // Until a worker stops being idle.
  fallback io_thread_, runner_;
  bool runner_busy_ = false;
  context_work context_work_ = context_work::unshared;
  bool has_stuck_poller_ = false;  // When the I/O thread last looked.

  // One thread at a time admits waiters, which keeps their order.
  bool admitting_ = false;

  bool wants_admission_ = false;      // Something has changed since that thread last looked.
  bool wants_idle_admitter_ = false;  // That thread has left the rest to an idle worker.
  std::size_t admissions_owed_ = 0;   // Before it may do so.

  // Gathered during one event.
  effects effects_;
  bool changed_nothing_ = false;  // The event vouches that no signal and no effect can follow from it.
  bool wants_notify_ = false;
  bool timers_need_cover_ = false;
  /// A worker that has stopped being idle, so that jobs may be waiting for it in vain.
  struct departure {
    std::size_t worker;
    std::size_t jobs_taken;
  };
  std::optional<departure> left_idleness_;
};

}  // namespace millrace::detail
