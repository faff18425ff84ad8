// The scheduler's events for the threads that stand in for workers which wait.

#include "policy/spares.hpp"

#include "scheduler/scheduler.hpp"

#include <new>

namespace millrace::detail {

bool scheduler::has_job(const worker& member) const noexcept {
  const worker_status status = workers_.status(member.index);
  return (status == worker_status::running || status == worker_status::spare) && &member != spares_.idle &&
         &member != spares_.aside;
}

staffing scheduler::look_at_threads() {
  changed_nothing_ = true;
  staffing threads{.max_threads = config_.max_threads,
                   .has_free_worker = counts().counted() != counts()[worker_status::running] ||
                                      counts().counted() == 0 || spares_.promised,
                   .has_idle_spare = spares_.idle != nullptr,
                   .runner = runner_.present && state() < run_state::stop ? &runner_thread_.status : nullptr,
                   .handlers_wait = queues_.handlers().size() != 0};
  std::uint64_t jobs_run = 0;
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    jobs_run += workers_[index].jobs_run.load(relaxed);
    if (!has_job(workers_[index])) continue;
    threads.busy.push_back(&workers_[index].status);
    if (!workers_[index].is_spare) std::swap(threads.busy.back(), threads.busy[threads.busy_workers++]);
  }
  if (std::exchange(spares_.jobs_seen, jobs_run) != jobs_run) spares_.last_progress = os::now();
  threads.last_progress = spares_.last_progress;
  return threads;
}

spare_call scheduler::call_spare(spare_orders& orders) noexcept {
  // The tasks that a handler leads to are found only by a review.
  constexpr std::size_t handlers_between_reviews = 64;
  if (counts().idle() != 0 || counts()[worker_status::running] == 0) {
    effects_.review_waits_at = time_point::min();
    return spare_call::answered;
  }
  if (spares_.idle == nullptr && counts()[worker_status::spare] >= most_spares) return spare_call::none_left;
  spares_.tasks.swap(orders.tasks);
  spares_.handlers_left = orders.runs_handlers ? handlers_between_reviews : 0;
  spares_.on_call = spares_.tasks_stand = true;
  spares_.promised = spares_.idle == nullptr;
  effects_.unpark[3] = std::exchange(spares_.idle, nullptr);
  return spares_.promised ? spare_call::needs_thread : spare_call::answered;
}

std::optional<spawn_order> scheduler::begin_spare() noexcept {
  if (!std::exchange(spares_.promised, false)) return std::nullopt;
  return begin_spawn(worker_status::spare);
}

void scheduler::spare_started(worker& member, thread_handle thread, std::string name) noexcept {
  workers_.set_thread(member, std::move(thread), std::move(name));
  member.current.show({}, false);
}

void scheduler::spare_failed(worker* member) noexcept {
  if (member != nullptr) workers_.assign(*member, worker_status::vacant);
}

std::vector<record_ptr<>> scheduler::withdraw_spare_orders() noexcept {
  spares_.tasks_stand = false;
  spares_.handlers_left = 0;
  return std::exchange(spares_.tasks, {});
}

void scheduler::dismiss_spares() noexcept {
  spares_.on_call = spares_.promised = spares_.tasks_stand = false;
  spares_.handlers_left = 0;
  effects_.unpark[3] = std::exchange(spares_.idle, nullptr);
}

spare_job scheduler::take_spare_job(const worker& self) noexcept {
  spare_job next;
  if (!spares_.tasks_stand) next.withdrawn.swap(spares_.tasks);
  if (spares_.idle == &self) return next;
  if (!spares_.tasks.empty()) {
    next.needed = std::move(spares_.tasks.back());
    spares_.tasks.pop_back();
  } else if (spares_.handlers_left != 0 && queues_.handlers().try_pop_any(next.handler)) {
    // Under the lock, so that it takes none after a worker that is free has begun to.
    --spares_.handlers_left;
  }
  return next;
}

bool scheduler::spare_stays(worker& self) noexcept {
  if (spares_.idle == &self) return true;
  const bool stays = spares_.on_call && spares_.idle == nullptr;
  if (stays) {
    spares_.idle = &self;
  } else {
    effects_.review_waits_at = time_point::min();
    workers_.assign(self, worker_status::exiting);
  }
  return stays;
}

/// A long line of tasks ahead of a needed one would otherwise take a review for each.
void scheduler::give_to_spare(const task_turn& released) noexcept {
  if (!held_tasks::is_ahead_of_needed(released)) return;
  try {
    spares_.tasks.emplace_back(*released.record.load(relaxed));
    if (spares_.idle != nullptr) effects_.unpark[3] = std::exchange(spares_.idle, nullptr);
  } catch (const std::bad_alloc&) {
    // Ignored: a review finds it.
  }
}

bool scheduler::worker_stands_aside() const noexcept {
  return config_.max_threads == 1 && counts()[worker_status::spare] > (spares_.idle != nullptr ? 1U : 0U);
}

bool scheduler::must_stand_aside(worker& self) noexcept {
  const bool stands_aside = worker_stands_aside() && workers_.status(self.index) == worker_status::running &&
                            (spares_.aside == nullptr || spares_.aside == &self);
  if (stands_aside && std::exchange(spares_.aside, &self) == nullptr)
    effects_.review_waits_at = time_point::min();
  if (stands_aside) return true;
  if (spares_.aside == &self) spares_.aside = nullptr;
  dismiss_spares();
  return false;
}

bool scheduler::watches_for_handlers() const noexcept {
  return spares_.review_if_handler_waits != never && counts().idle() == 0;
}

/// After the signals, so that a handler which this does not see is reported by whoever posted it.
void scheduler::cover_spares() noexcept {
  if (spares_.aside != nullptr && !worker_stands_aside()) effects_.unpark[4] = spares_.aside;
  if (!watches_for_handlers() || synced_backlog().handlers == 0) return;
  effects_.review_waits_at =
      std::min(effects_.review_waits_at, std::exchange(spares_.review_if_handler_waits, never));
  publish();
}

}  // namespace millrace::detail
