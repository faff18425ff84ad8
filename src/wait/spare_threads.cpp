#include "wait/spare_threads.hpp"

#include "base/review_alarm.hpp"
#include "core/pool/spawning.hpp"
#include "io/pool_io.hpp"
#include "wait/spare_policy.hpp"

#include <utility>

namespace millrace::detail {

bool spare_threads::has_job(const scheduler& state, const worker& member) const noexcept {
  const worker_status status = state.workers().status(member.index);
  return (status == worker_status::running || status == worker_status::auxiliary) && &member != idle_ &&
         &member != aside_;
}

std::optional<std::size_t> spare_threads::threads_at_rest(const scheduler& state) const noexcept {
  if (aside_ != nullptr && !worker_stands_aside(state)) return std::nullopt;
  return (idle_ != nullptr ? 1U : 0U) + (aside_ != nullptr ? 1U : 0U);
}

thread_census spare_threads::look_at_threads() {
  return pool_.read([this](const scheduler& state) {
    const worker_counts& counts = state.counts();
    const pool_io& io = io_of(pool_);
    thread_census threads{
        .max_threads = state.config().max_threads,
        .has_free_worker =
            counts.counted() != counts[worker_status::running] || counts.counted() == 0 || promised_,
        .has_idle_spare = idle_ != nullptr,
        .runner = io.fallbacks.has_runner() && state.state() < run_state::stop ? &io.runner.status : nullptr,
        .handlers_wait = pool_.queues().handlers().size() != 0};

    std::uint64_t jobs_run = 0;
    for (std::size_t index = 0; index < state.workers().size(); ++index) {
      const worker& member = state.workers()[index];
      jobs_run += member.jobs_run.load(relaxed);
      if (!has_job(state, member)) continue;
      threads.busy.push_back(&member.status);
      if (member.own_loop == nullptr) std::swap(threads.busy.back(), threads.busy[threads.busy_workers++]);
    }
    if (std::exchange(jobs_seen_, jobs_run) != jobs_run) last_progress_ = os::now();
    threads.last_progress = last_progress_;
    return threads;
  });
}

spare_call spare_threads::call(spare_orders& orders) noexcept {
  // Bounded, because only a review finds the tasks that these handlers lead to.
  constexpr std::size_t handlers_between_reviews = 64;
  return pool_.update_quietly([&](scheduler& state) {
    if (state.counts().idle() != 0 || state.counts()[worker_status::running] == 0) {
      review_alarm::of_process().request();
      return spare_call::answered;
    }
    if (idle_ == nullptr && state.counts()[worker_status::auxiliary] >= most_spares)
      return spare_call::none_left;

    state.activate(*this);
    tasks_.swap(orders.tasks);
    handlers_left_ = orders.runs_handlers ? handlers_between_reviews : 0;
    on_call_ = orders_stand_ = true;
    promised_ = idle_ == nullptr;
    wake_idle_spare(state);
    return promised_ ? spare_call::needs_thread : spare_call::answered;
  });
}

void spare_threads::watch_for_handlers(time_point real_time) noexcept {
  pool_.update_quietly([&](scheduler& state) {
    state.activate(*this);
    review_if_handler_waits_ = real_time;
  });
}

bool spare_threads::start_thread() noexcept {
  // Start no thread if a worker has been free since call().
  const auto order = pool_.update_quietly([this](scheduler& state) {
    return std::exchange(promised_, false) ? std::optional(state.begin_spawn(loop_)) : std::nullopt;
  });
  new_thread made = order ? make_thread(pool_, *order) : new_thread();
  if (made.pending) {
    pool_.update([&](scheduler& state) {
      state.workers().set_thread(*order->member, std::move(made.handle), std::move(made.name));
      order->member->current.show({}, false);
    });
    return true;
  }
  pool_.update([&](scheduler& state) {
    if (order && order->member != nullptr) state.workers().assign(*order->member, worker_status::vacant);
    return take_orders();
  });
  return !order;
}

void spare_threads::withdraw_orders() noexcept {
  if (!pool_.signalled(signal::check_in)) return;
  pool_.update_quietly([this](scheduler& /*state*/) { return take_orders(); });
  review_alarm::of_process().request();
}

/// Cancels the orders, and returns their tasks for the caller to release outside the lock.
std::vector<record_ptr> spare_threads::take_orders() noexcept {
  orders_stand_ = false;
  handlers_left_ = 0;
  return std::exchange(tasks_, {});
}

void spare_threads::wake_idle_spare(scheduler& state) noexcept {
  if (worker* spare = std::exchange(idle_, nullptr)) state.wake(spare->wakeup);
}

void spare_threads::dismiss(scheduler& state) noexcept {
  on_call_ = promised_ = orders_stand_ = false;
  handlers_left_ = 0;
  wake_idle_spare(state);
}

spare_job spare_threads::take_job(const worker& self) noexcept {
  return pool_.update([&](scheduler& /*state*/) {
    spare_job next;
    if (!orders_stand_) next.withdrawn.swap(tasks_);
    if (idle_ == &self) return next;
    if (!tasks_.empty()) {
      next.needed = std::move(tasks_.back());
      tasks_.pop_back();
    } else if (handlers_left_ != 0 && pool_.queues().handlers().try_pop_any(next.handler)) {
      // Pop under the lock, so that a spare takes no handler after a free worker has begun to take them.
      --handlers_left_;
    }
    return next;
  });
}

bool spare_threads::stays(worker& self) noexcept {
  return pool_.update([&](scheduler& state) {
    if (on_call_ && idle_ == nullptr) idle_ = &self;
    if (idle_ == &self) return true;
    state.workers().assign(self, worker_status::exiting);
    review_alarm::of_process().request();
    return false;
  });
}

/// Adds the task to the orders. Otherwise each task in a long line ahead of a needed one would take a review.
void spare_threads::needed_task_queued(task_record& record) noexcept {
  if (!pool_.signalled(signal::check_in)) return;
  pool_.update_quietly([&](scheduler& state) {
    if (!orders_stand_) return;
    try {
      tasks_.emplace_back(&record);
      wake_idle_spare(state);
    } catch (const std::bad_alloc&) {
      // Ignored: the next review finds the task.
    }
  });
}

void spare_threads::before_idle(worker& self) noexcept {
  while (pool_.update([&](scheduler& state) { return must_stand_aside(state, self); })) self.wakeup.park();
}

bool spare_threads::worker_stands_aside(const scheduler& state) const noexcept {
  return state.config().max_threads == 1 &&
         state.counts()[worker_status::auxiliary] > (idle_ != nullptr ? 1U : 0U);
}

/// For a worker that has ended a job. In a single-threaded pool it must park until no spare has a job.
/// Otherwise it could block, holding the baton, on a mutex that a spare's job holds.
bool spare_threads::must_stand_aside(scheduler& state, worker& self) noexcept {
  if (worker_stands_aside(state) && state.workers().status(self.index) == worker_status::running &&
      (aside_ == nullptr || aside_ == &self)) {
    if (std::exchange(aside_, &self) == nullptr) review_alarm::of_process().request();
    return true;
  }
  if (aside_ == &self) aside_ = nullptr;
  dismiss(state);
  return false;
}

bool spare_threads::needs_baton(const scheduler& state) const noexcept {
  return state.config().max_threads == 1 && (on_call_ || state.counts()[worker_status::auxiliary] != 0);
}

bool spare_threads::watches_for_handlers(const scheduler& state) const noexcept {
  return review_if_handler_waits_ != never && state.counts().idle() == 0;
}

void spare_threads::before_signals(scheduler& state) noexcept {
  if (one_at_a_time_.load(relaxed) != needs_baton(state)) one_at_a_time_.store(needs_baton(state));
}

signal_bits spare_threads::signals(const scheduler& state) const noexcept {
  return (on_call_ ? signal::check_in : 0) |
         (needs_baton(state) ? signal::check_in | signal::before_idle : 0) |
         (watches_for_handlers(state) ? signal::handler_watch : 0);
}

void spare_threads::after_signals(scheduler& state) noexcept {
  if (aside_ != nullptr && !worker_stands_aside(state)) state.wake(aside_->wakeup);
  if (!watches_for_handlers(state) || state.synced_backlog().handlers == 0) return;
  review_alarm::of_process().request(std::exchange(review_if_handler_waits_, never));
  state.publish();
}

}  // namespace millrace::detail
