// The scheduler's events for workers that have no job.

#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>

namespace millrace::detail {
namespace {

// If a worker blocks, its I/O waits for at most two standby periods, and its lone job for one.
constexpr std::chrono::microseconds standby_period{400};

constexpr worker_status status_for(idle_action sleep) noexcept {
  if (sleep == idle_action::poll) return worker_status::polling;
  return sleep == idle_action::stand_by ? worker_status::standby : worker_status::parked;
}

}  // namespace

idle_plan scheduler::next_idle_step(worker& self, idle_spell& spell, job& next) noexcept {
  for_each_hook([&](scheduler_hook& hook) { hook.worker_idles(*this, self); });
  resume_search(self, spell);
  const idle_view view = keep_to_due_tasks(self, view_for_idling(self, spell));
  const idle_action action = idle_step(view);
  spell.last_action = action;

  switch (action) {
    case idle_action::retire:
      if (workers_.serves_backlog(self)) workers_to_retire_ = excess(workers_to_retire_, 1);
      stop_idling(self, worker_status::exiting, false);
      // No worker is left to make room, so a waiting producer must start one.
      wants_admission_ = wants_admission_ || (counts().counted() == 0 && state() < run_state::stop);
      return {.action = action, .pool_is_idle = counts().live() == 0};
    case idle_action::run_due_task:
      next = delayed_->pop_first();
      workers_.count_due_task(self);
      stop_idling(self, worker_status::running, false);
      return {action};
    case idle_action::take_job:
      unlocked_.takers.begin();
      stop_idling(self, worker_status::running, true);
      return {.action = action,
              .only_tasks = view.has_handoff,
              .only_handlers = state() >= run_state::stop,
              .handlers_first = view.ran_due_task,
              .take_lone = may_take_lone_job(view)};
    case idle_action::serve_io:
      stop_idling(self, worker_status::running, false);
      return {action};
    default:
      break;
  }

  spell.counted_idle = true;
  if (action == idle_action::back_off) return {action};
  spell.offered_to_waiters = spell.offered_to_waiters || view.status == worker_status::searching;
  if (action == idle_action::admit_waiters) {
    assign(self, worker_status::preparing);
    wants_admission_ = true;
    return {action};
  }
  if (action == idle_action::spin) {
    has_spinner_ = true;
    spell.may_spin = false;
    return {action};
  }
  spell.slept = true;
  return fall_asleep(self, action, view.status != worker_status::standby || view.period_over);
}

void scheduler::resume_search(worker& self, idle_spell& spell) noexcept {
  const worker_status status = workers_.status(self.index);
  if (!spell.last_action) {
    spell.counted_idle = status != worker_status::running;
    if (!spell.counted_idle) workers_.times(self).since = clock_.now();
  }
  if (!is_asleep(status)) assign(self, worker_status::searching);
  if (spell.last_action == idle_action::spin) has_spinner_ = false;
  if (spell.last_action == idle_action::take_job) {
    unlocked_.takers.end();
    spell.ran_due_task = false;  // The queues have had their turn.
    spell.slept = false;
    spell.counted_idle = true;
  }
  if (wants_idle_admitter_ && workers_.status(self.index) == worker_status::searching) {
    wants_idle_admitter_ = false;
    spell.offered_to_waiters = false;
  }
}

idle_view scheduler::view_for_idling(const worker& self, const idle_spell& spell) const noexcept {
  const worker_status status = workers_.status(self.index);
  const idle_times& times = workers_.times(self);
  const auto others = [&](worker_status kind) { return counts()[kind] - (status == kind ? 1 : 0); };
  const time_point retires_at = retirement_time(self);
  const bool stopped = state() >= run_state::stop;

  idle_view view{.status = status,
                 .slept = spell.slept,
                 .take_failed = spell.last_action == idle_action::take_job,
                 .period_over = status == worker_status::standby && os::now() >= times.period_ends,
                 .stopping = stopped && retires_at != never,
                 .surplus = counts().live() > config_.max_threads ||
                            (has_unwanted_workers() && workers_.serves_backlog(self)),
                 .expired = retires_at != never && clock_.now() >= retires_at};

  std::size_t tasks = view.surplus || view.expired ? queues_.tasks().synced_size() : queues_.tasks().size();
  if (stopped) tasks = 0;
  const stealable found = queues_.handlers().synced_stealable(self.index);
  view.has_handoff = spell.counted_idle && excess(tasks, held_.queue_limit()) >= counts().idle();
  view.due_task =
      !stopped && (status == worker_status::searching || workers_.next_to_wake() == &self) && has_due_task();
  view.ran_due_task = spell.ran_due_task;
  view.jobs = tasks + found.jobs != 0;
  view.lone_jobs = found.lone_jobs != 0;
  view.io_ready = spell.io_ready || io_backlog_;
  view.waiters = !stopped && !spell.offered_to_waiters && !waiters_.empty();

  const bool polled = view.period_over && is_polling_ && driver_->worker_polls() != times.polls;
  view.others_running = counts()[worker_status::running] != 0;
  view.other_standby = others(worker_status::standby) != 0;
  view.progress = polled || (view.period_over && queues_.progress() != times.queue_progress);
  view.may_spin = !has_spinner_ && spell.may_spin;

  view.needs_poller = is_polling_ && others(worker_status::polling) == 0;
  if (view.needs_poller && status != worker_status::polling && (polled || !view.period_over)) {
    const std::size_t last = driver_->last_poller();
    view.other_polling = last < workers_.size() && workers_.status(last) == worker_status::running;
  }
  return view;
}

void scheduler::stop_idling(worker& self, worker_status next, bool takes_job) noexcept {
  assign(self, next);
  io_backlog_ = false;
  left_idleness_ = former_idler{self.index, takes_job ? 1U : 0U};
}

idle_plan scheduler::fall_asleep(worker& self, idle_action how, bool renew_period) noexcept {
  assign(self, status_for(how));
  idle_times& times = workers_.times(self);
  times.answer_due = never;
  const bool wakes_first = workers_.next_to_wake() == &self;
  times.wakes_for = wakes_first && state() < run_state::stop ? next_due() : never;
  sleeper_ignores_keep_alive_ = sleeper_ignores_keep_alive_ || !has_extra_workers();
  sleeper_expects_work_ = true;

  idle_plan plan{.action = how, .punctual = times.wakes_for != never};
  plan.wakes_first = wakes_first;
  if (how == idle_action::stand_by) {
    // The standby sleeps out its period even if its keep-alive ends sooner, or has already ended.
    if (renew_period) begin_standby_period(self);
    plan.real_deadline = std::min(times.period_ends, clock_.real_time_of(times.wakes_for));
  } else {
    plan.real_deadline = clock_.real_time_of(std::min(times.wakes_for, retirement_time(self)));
  }
  if (state() >= run_state::stop) plan.real_deadline = std::min(plan.real_deadline, keeps_workers_until());
  plan.pool_is_idle = counts().asleep() == counts().live() && counts()[worker_status::standby] == 0;
  return plan;
}

void scheduler::begin_standby_period(const worker& member) noexcept {
  idle_times& times = workers_.times(member);
  times.period_ends = os::now() + standby_period;
  times.queue_progress = queues_.progress();
  times.polls = is_polling_ ? driver_->worker_polls() : 0;
}

bool scheduler::has_extra_workers() const noexcept {
  return thread_may_leave() &&
         counts().live() > workers_kept(limits().core_threads, config_.allow_core_timeout, has_delayed());
}

time_point scheduler::retirement_time(const worker& member) const noexcept {
  if (keeps_workers_after_stop()) return never;
  if (state() != run_state::running && !expects_work(view_for_termination())) return time_point::min();
  if (leaves_when_idle(member)) return time_point::min();
  return has_extra_workers() ? after(workers_.times(member).since, config_.keep_alive) : never;
}

void scheduler::ensure_retirement() noexcept {
  const bool keep_alives_began = sleeper_ignores_keep_alive_ && has_extra_workers();
  const bool work_ended = sleeper_expects_work_ && state() != run_state::running &&
                          !keeps_workers_after_stop() && !expects_work(view_for_termination());
  if (keep_alives_began || work_ended) effects_.unpark_all = true;
  if (effects_.unpark_all) sleeper_ignores_keep_alive_ = sleeper_expects_work_ = false;
}

}  // namespace millrace::detail
