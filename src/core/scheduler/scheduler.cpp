// What the scheduler does at the end of every event, so that no event has to remember it.

#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

// Skips the write if the value is unchanged, so that readers keep their cache line. Returns the old value.
template <class T>
T store_if_changed(atomic<T>& word, T value, std::memory_order order = std::memory_order_seq_cst) noexcept {
  const T before = word.load(relaxed);
  if (before != value) word.store(value, order);
  return before;
}

}  // namespace

scheduler::scheduler(pool_config config, scheduler_context context)
    : queues_(context.queues),
      held_(context.held),
      clock_(context.clock),
      unlocked_(context.unlocked),
      timers_(context.timers),
      growth_check_(context.growth_check),
      config_(std::move(config)) {
  publish();
}

void scheduler::activate(scheduler_hook& hook) noexcept {
  if (!std::exchange(hook.is_active_, true)) hook.next_ = std::exchange(hooks_, &hook);
}

void scheduler::wake(parker& sleeper) noexcept {
  const auto free = std::ranges::find(effects_.unpark, nullptr);
  if (free == effects_.unpark.end()) return sleeper.unpark();
  *free = &sleeper;
}

effects scheduler::end_event(bool may_run_user_code) noexcept {
  if (wants_admission_ && !admitting_) {
    wants_admission_ = false;
    admissions_owed_ = waiters_.size();
    admitting_ = effects_.admit_waiters = !waiters_.empty();
  }
  if (std::exchange(wants_notify_, false)) notify_one();
  ensure_standby_for_driver();
  for_each_hook([this](scheduler_hook& hook) { hook.before_signals(*this); });
  if (may_run_user_code && state() != run_state::running && counts().threads() == 0 &&
      may_terminate(view_for_termination())) {
    life_.advance_to(run_state::tidying);
    effects_.terminate = true;
  }

  const signal_bits before = publish();
  const signal_bits now = unlocked_.published.signals_.load(relaxed);
  // A thread that queued a job while `notify` was down, or that relied on a standby now gone, woke nobody.
  const bool was_covered = (before & signal::notify) == 0 || (before & ~now & signal::standby) != 0;
  if ((now & signal::notify) != 0 && (was_covered || left_idleness_)) notify_if_jobs_wait();
  // Also after publish(): a job queued without the lock may have counted on a worker that has now retired.
  if (left_idleness_ && workers_.status(left_idleness_->worker) == worker_status::exiting) {
    spawn_if_wanted(spawn_cause::backlog);
  }
  left_idleness_.reset();

  if (std::exchange(check_timer_owner_, false)) ensure_timer_owner();
  ensure_retirement();
  for_each_hook([this](scheduler_hook& hook) { hook.after_signals(*this); });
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
                         .has_driver = is_polling_,
                         .unwanted_workers = has_unwanted_workers()};
  signal_bits raised = signals_for(view, limits());
  for_each_hook([&](const scheduler_hook& hook) { raised |= hook.signals(*this); });
  const signal_bits before = store_if_changed(published.signals_, raised);
  store_if_changed(published.state_, static_cast<int>(state()));
  store_if_changed(published.next_due_, next_due().time_since_epoch().count(), release);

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
  if (stopped && !keeps_workers_after_stop()) return;
  const former_idler taker = left_idleness_.value_or(former_idler{SIZE_MAX, 0});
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
  wake(sleeper->wakeup);
}

void scheduler::assign(worker& member, worker_status next) noexcept {
  workers_.assign(member, next);
  check_timer_owner_ = true;
}

pool_limits scheduler::limits() const noexcept {
  return {core_with_blocked(config_.core_threads, config_.max_threads, blocked_workers_), config_.max_threads,
          config_.queue_capacity, config_.grow, has_controller_};
}

backlog scheduler::synced_backlog() const noexcept {
  const stealable handlers = queues_.handlers().synced_stealable(SIZE_MAX);
  return {queues_.tasks().synced_size(), handlers.jobs + handlers.lone_jobs};
}

bool scheduler::work_waits() const noexcept {
  return state() < run_state::stop && (synced_backlog().total() != 0 || has_due_task());
}

pending_work scheduler::pending_in_hooks(const scheduler_hook* except) const noexcept {
  pending_work all;
  for_each_hook([&](const scheduler_hook& hook) {
    const pending_work own = &hook != except ? hook.pending(*this) : pending_work{};
    all = {all.may_arrive || own.may_arrive, all.is_running || own.is_running,
           all.is_unfinished || own.is_unfinished, all.is_imminent || own.is_imminent};
  });
  return all;
}

bool scheduler::idle() const noexcept {
  if (counts().asleep() != counts().threads() || !waiters_.empty() || held_.has_any() || work_waits())
    return false;
  return !pending_in_hooks().is_unfinished && !is_about_to_change();
}

bool scheduler::is_about_to_change() const noexcept {
  const pending_work pending = pending_in_hooks();
  return admitting_ || pending.is_running || pending.is_imminent || worker_about_to_retire();
}

bool scheduler::worker_about_to_retire() const noexcept {
  if (state() != run_state::running) return false;
  if (!thread_may_leave()) return true;
  if (!has_extra_workers()) return false;
  const time_point now = clock_.now();
  return std::ranges::any_of(workers_.asleep(),
                             [&](worker* member) { return retirement_time(*member) <= now; });
}

}  // namespace millrace::detail
