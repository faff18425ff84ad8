// What the scheduler does at the end of every event, so that no event has to remember it.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

// An unchanged word is not written, so that its readers keep their cache line. Returns what it held.
template <class T>
T store_if_changed(atomic<T>& word, T value, std::memory_order order = std::memory_order_seq_cst) noexcept {
  const T before = word.load(relaxed);
  if (before != value) word.store(value, order);
  return before;
}

}  // namespace

scheduler::scheduler(pool_config config, schedule_options scheduling, bool has_watchdog,
                     scheduler_context context)
    : queues_(context.queues),
      io_(context.io),
      runner_thread_(context.runner),
      clock_(context.clock),
      unlocked_(context.unlocked),
      task_deadlines_(context.task_deadlines),
      schedule_limits_(scheduling),
      has_watchdog_(has_watchdog),
      config_(std::move(config)),
      coroutines_(config_.max_coroutines, config_.timing),
      held_(context.max_per_key, queues_.fair()),
      queue_limit_(config_.queue_capacity) {
  queues_.tasks().set_limit(config_.queue_capacity);
  publish();
}

effects scheduler::end_event(bool may_run_user_code) noexcept {
  if (wants_admission_ && !admitting_) {
    wants_admission_ = false;
    admissions_owed_ = waiters_.size();
    admitting_ = effects_.admit_waiters = !waiters_.empty();
  }
  if (context_work_ != context_work::unshared && state() == run_state::shutdown) cover_context();
  if (may_run_user_code && state() != run_state::running && counts().threads() == 0 &&
      may_terminate(view_for_termination())) {
    life_.advance_to(run_state::tidying);
    effects_.terminate = true;
  }
  if (std::exchange(wants_notify_, false)) notify_one();
  cover_io();

  const signal_bits before = publish();
  const signal_bits now = unlocked_.published.signals_.load(relaxed);
  // Whoever queued a job while either held has woken nobody.
  const bool was_covered = (before & signal::notify) == 0 || (before & ~now & signal::standby) != 0;
  if ((now & signal::notify) != 0 && (was_covered || left_idleness_)) notify_if_jobs_wait();
  // After the signals too: a job that was queued unseen may have counted on a worker that has now retired.
  if (left_idleness_ && workers_.status(left_idleness_->worker) == worker_status::exiting) {
    spawn_if_wanted(spawn_cause::backlog);
  }
  left_idleness_.reset();

  if (std::exchange(timers_need_cover_, false)) cover_timers();
  cover_retirement();
  cover_backlog();
  cover_spares();
  effects_.may_be_idle = counts().asleep() == counts().live();
  effects_.may_have_ended = counts().counted() == 0 || life_.destroying();
  return std::exchange(effects_, {});
}

signal_bits scheduler::publish() noexcept {
  published_state& published = unlocked_.published;
  const signal_view view{.state = state(),
                         .workers = counts(),
                         .has_waiters = !waiters_.empty(),
                         .destroying = life_.destroying(),
                         .has_io = has_io_,
                         .has_runner = runner_.present,
                         .runner_waits = runner_.status == fallback_status::serving && !runner_busy_,
                         .awaits_backlog = awaits_backlog(),
                         .unwanted_workers = has_unwanted_workers(),
                         .spares_on_call = spares_.on_call,
                         .watches_for_handlers = watches_for_handlers()};
  const signal_bits before = store_if_changed(published.signals_, signals_for(view, limits()));
  store_if_changed(published.state_, static_cast<int>(state()));
  store_if_changed(published.next_due_, timers_.queue().next_due().time_since_epoch().count(), release);

  // These limits refuse nothing: passing one only makes the poster ask whether the pool should grow.
  const bool backlog_may_grow =
      counts().counted() < config_.max_threads && !leaves_growth_to_controller(limits());
  const std::size_t limit = backlog_may_grow ? config_.queue_capacity : unbounded;
  if (std::exchange(handler_limit_, limit) != limit) queues_.handlers().shared().set_limit(limit);
  const std::size_t share = limit == unbounded ? limit : limit / std::max<std::size_t>(counts().live(), 1);
  store_if_changed(published.local_handler_limit_, share, release);
  return before;
}

void scheduler::notify_if_jobs_wait() noexcept {
  const bool stopped = state() >= run_state::stop;
  if (stopped && !is_unwinding()) return;
  const departure taker = left_idleness_.value_or(departure{SIZE_MAX, 0});
  const stealable found = queues_.handlers().synced_stealable(taker.worker);
  const std::size_t lone_jobs = counts()[worker_status::standby] == 0 ? found.lone_jobs : 0;
  if ((stopped ? 0 : queues_.tasks().synced_size()) + found.jobs + lone_jobs <= taker.jobs_taken) return;
  notify_one();
  publish();
}

void scheduler::notify_one() noexcept {
  worker* sleeper = workers_.next_to_wake();
  if (sleeper == nullptr || counts()[worker_status::searching] != 0) return;
  // The poller may have found an operation that blocks, so other jobs must still wake other workers.
  const bool is_poller = workers_.status(sleeper->index) == worker_status::polling;
  assign(*sleeper, is_poller ? worker_status::preparing : worker_status::searching);
  effects_.unpark[0] = sleeper;
}

void scheduler::assign(worker& member, worker_status next) noexcept {
  workers_.assign(member, next);
  timers_need_cover_ = true;
  if (next == worker_status::running) effects_.arm_watchdog = has_watchdog_;
}

pool_limits scheduler::limits() const noexcept {
  return {core_with_blocked(config_.core_threads, config_.max_threads, sizing_.blocked), config_.max_threads,
          config_.queue_capacity, config_.grow};
}

backlog scheduler::synced_backlog() const noexcept {
  const stealable handlers = queues_.handlers().synced_stealable(SIZE_MAX);
  return {queues_.tasks().synced_size(), handlers.jobs + handlers.lone_jobs};
}

bool scheduler::work_waits() const noexcept {
  return state() < run_state::stop && (synced_backlog().total() != 0 || has_due_task());
}

bool scheduler::idle() const noexcept {
  if (counts().asleep() != counts().threads() || runner_busy_ || work_waits()) return false;
  if (has_due_wall_task()) return false;
  if (!waiters_.empty() || admitting_ || coroutines_.any_started() || held_.size() != 0) return false;
  return !worker_about_to_retire();
}

bool scheduler::worker_about_to_retire() const noexcept {
  if (state() != run_state::running) return false;
  if (!thread_may_leave()) return true;
  if (!has_spare_workers()) return false;
  const time_point now = clock_.now();
  return std::ranges::any_of(workers_.asleep(),
                             [&](worker* member) { return retirement_time(*member) <= now; });
}

}  // namespace millrace::detail
