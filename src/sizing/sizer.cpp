#include "sizing/sizer.hpp"

#include "core/pool/spawning.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

namespace millrace::detail {

namespace {

/// The jobs that no idle worker is about to take, or zero if the controller has nothing to decide.
std::size_t unserved_jobs(const scheduler& state) noexcept {
  const bool may_grow = state.config().grow == growth::adaptive && state.state() < run_state::stop;
  return may_grow && state.counts().live() != 0 ? unserved(state.view_for_growth()) : 0;
}

}  // namespace

// The timer uses real time, as the threads' CPU clocks do.
sizer::sizer(pool_core& pool) noexcept : timer(timer_clock::real), pool_(pool) {
  pool.update_quietly([this](scheduler& state) { settings_changed(state); });
}

void sizer::settings_changed(scheduler& state) noexcept {
  is_adaptive_.store(state.config().grow == growth::adaptive);
  state.set_has_controller(is_adaptive());
  if (is_adaptive()) state.activate(*this);
}

bool sizer::owes_worker(const scheduler& state) noexcept {
  return state.counts().counted() < state.config().max_threads && !state.last_start_failed() &&
         unserved_jobs(state) != 0;
}

/// Whether no sample is coming, although the next job would have to wait.
bool sizer::awaits_backlog(const scheduler& state) const noexcept {
  const pool_config& config = state.config();
  return config.grow == growth::adaptive && !is_sampling_ && config.core_threads < config.max_threads &&
         state.counts().idle() == state.workers().idle_for_due_tasks();
}

signal_bits sizer::signals(const scheduler& state) const noexcept {
  return awaits_backlog(state) ? signal::grow : 0;
}

void sizer::after_signals(scheduler& state) noexcept {
  if (!awaits_backlog(state) || unserved_jobs(state) == 0 || os::now() < next_attempt_) return;
  sample_after(sizing::short_period);
  state.publish();
}

/// Needs the pool's lock, as do the next two.
void sizer::sample_after(std::chrono::nanoseconds period) noexcept {
  is_sampling_ = true;
  if (!pool_.timers().set(*this, os::now() + period)) pause_sampling();
}

void sizer::pause_sampling() noexcept {
  constexpr std::chrono::milliseconds retry_period{100};
  is_sampling_ = false;
  next_attempt_ = os::now() + retry_period;
}

void sizer::apply(scheduler& state, const sizing_decision& decision) noexcept {
  decision_ = decision;
  is_sampling_ = decision.reason != sizing_reason::no_backlog;
  if (!is_sampling_ || decision.target != decision.workers)
    state.retire_workers(excess(decision.workers, decision.target));
}

void sizer::expire(task_owner& /*pool*/) noexcept {
  try {
    take_sample();
  } catch (const std::exception&) {
    last_sample_ = never;
    pool_.update_quietly([this](scheduler& /*state*/) { pause_sampling(); });
  }
}

void sizer::take_sample() {
  if (limits_.processors == 0) limits_.processors = available_cpus();
  load_sample sample;
  pool_.read([&](const scheduler& state) { read_pool(state, sample); });
  if (sample.waiting != 0) {
    const std::chrono::duration<double> used = cpu_time_used(sample.now);
    if (sample.now > last_sample_) {
      sample.length = sample.now - last_sample_;
      sample.computing = used / sample.length;
      sample.blocked = blocked_workers(sample);
    }
  }
  last_sample_ = sample.waiting != 0 ? sample.now : never;

  const sizing_step step = next_size(memory_, sample, limits_);
  memory_ = step.memory;
  if (const auto& decision = step.decision) {
    period_ = sampling_period(*decision);
    pool_.update([&](scheduler& state) { apply(state, *decision); });
    if (decision->reason == sizing_reason::no_backlog) return;
    std::size_t size = decision->workers;
    while (size < decision->target && spawn_for(pool_, spawn_cause::controller)) ++size;
  }
  pool_.update_quietly([this](scheduler& /*state*/) { sample_after(period_); });
}

void sizer::read_pool(const scheduler& state, load_sample& sample) {
  limits_.least = state.least_workers();
  limits_.most = state.config().max_threads;
  limits_.keep_alive = state.config().keep_alive;
  sample.now = os::now();
  sample.pool_time = pool_.clock().now();
  sample.waiting = unserved_jobs(state);

  const worker_set& workers = state.workers();
  readings_.resize(workers.size());
  for (std::size_t index = 0; index < workers.size(); ++index) {
    const worker& member = workers[index];
    reading& last = readings_[index];
    // Leave out due tasks: a periodic task does nothing for the backlog, and must not hide a stall.
    const std::uint64_t jobs_run = member.jobs_run.load(relaxed);
    const std::uint64_t accounted_for = last.queued_jobs_run + workers.due_tasks_taken(member);
    const std::uint64_t finished = std::max(jobs_run, accounted_for) - accounted_for;
    last.queued_jobs_run += finished;
    sample.finished += finished;

    const bool serves_backlog = workers.serves_backlog(member);
    const worker_status status = workers.status(index);
    last.thread = member.thread.get();
    last.running = serves_backlog && status == worker_status::running;
    if (!serves_backlog) continue;
    if (status == worker_status::starting || status >= worker_status::running) ++sample.workers;
  }
  sample.workers = std::max<std::size_t>(sample.workers, 1);
}

std::chrono::nanoseconds sizer::cpu_time_used(time_point now) noexcept {
  std::chrono::nanoseconds used{};
  for (reading& last : readings_) {
    const auto total = last.running ? os::cpu_time(last.thread) : std::nullopt;
    const os::thread_id before = std::exchange(last.timed_thread, total ? last.thread : os::thread_id{});
    if (!total) continue;
    if (before == last.thread) used += std::max(*total - last.cpu_time, std::chrono::nanoseconds{});
    if (std::exchange(last.cpu_time, *total) != *total) last.computed_at = now;
  }
  return used;
}

/// Asking the system about a thread takes some microseconds, so each sample asks about a few threads in turn.
double sizer::blocked_workers(const load_sample& sample) noexcept {
  constexpr std::size_t most_asked = 16;
  std::size_t asked = 0;
  std::size_t blocked = 0;
  for (std::size_t seen = 0; seen < readings_.size() && asked < most_asked; ++seen) {
    next_to_ask_ = (next_to_ask_ + 1) % readings_.size();
    const reading& last = readings_[next_to_ask_];
    if (const auto answer = last.running ? os::is_blocked(last.thread) : std::nullopt) {
      ++asked;
      if (*answer) ++blocked;
    }
  }
  const auto running = static_cast<double>(std::ranges::count(readings_, true, &reading::running));
  if (asked == 0) return guess_blocked_workers(sample, running);
  return running * static_cast<double>(blocked) / static_cast<double>(asked);
}

/// For systems that do not say whether a thread is blocked. A worker that waits for a processor counts as
/// blocked, unless the process has hardly blocked at all lately.
double sizer::guess_blocked_workers(const load_sample& sample, double running) noexcept {
  const time_point lately = sample.now - sizing::shortest_stall;
  const std::optional<std::uint64_t> times = os::times_blocked();
  // The 1 allows for the timer thread's own sleep.
  if (!times || *times - std::exchange(times_blocked_, *times) > 1 + (sample.finished / 2))
    tasks_blocked_at_ = sample.now;
  if (tasks_blocked_at_ > lately) return std::max(running - sample.computing, 0.0);
  return static_cast<double>(std::ranges::count_if(
      readings_, [=](const reading& last) { return last.running && last.computed_at < lately; }));
}

}  // namespace millrace::detail
