#include "runtime/sizer.hpp"

#include "runtime/spawning.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

namespace millrace::detail {

void sizer::sample_after(std::chrono::nanoseconds period) noexcept {
  try {
    // In real time, as the threads' clocks are.
    pool_.deadlines().set(os::now() + period, [this] {
      try {
        take_sample();
      } catch (const std::exception&) {
        last_sample_ = never;
        give_up();
      }
    });
  } catch (const std::exception&) {
    give_up();
  }
}

void sizer::give_up() noexcept {
  pool_.update_quietly([](scheduler& state) { state.sampling_failed(); });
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
    pool_.update([&](scheduler& state) { state.resize(*decision); });
    if (decision->reason == sizing_reason::no_backlog) return;
    std::size_t size = decision->workers;
    while (size < decision->target && spawn_for(pool_, spawn_cause::controller)) ++size;
  }
  sample_after(period_);
}

void sizer::read_pool(const scheduler& state, load_sample& sample) {
  limits_.least = state.least_workers();
  limits_.most = state.config().max_threads;
  limits_.keep_alive = state.config().keep_alive;
  sample.now = os::now();
  sample.pool_time = pool_.clock().now();
  sample.waiting = state.unserved_jobs();

  const worker_set& workers = state.workers();
  readings_.resize(workers.size());
  for (std::size_t index = 0; index < workers.size(); ++index) {
    const worker& member = workers[index];
    reading& last = readings_[index];
    // A heartbeat does nothing for the backlog, and must not hide that it has stalled.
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

/// Asking about a thread takes some microseconds, so it asks about a few in turn.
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

/// A worker that waits for a processor passes for blocked, unless the process has lately hardly blocked at
/// all.
double sizer::guess_blocked_workers(const load_sample& sample, double running) noexcept {
  const time_point lately = sample.now - sizing::shortest_stall;
  const std::optional<std::uint64_t> times = os::times_blocked();
  // This thread's own sleep is one.
  if (!times || *times - std::exchange(times_blocked_, *times) > 1 + (sample.finished / 2))
    tasks_blocked_at_ = sample.now;
  if (tasks_blocked_at_ > lately) return std::max(running - sample.computing, 0.0);
  return static_cast<double>(std::ranges::count_if(
      readings_, [=](const reading& last) { return last.running && last.computed_at < lately; }));
}

}  // namespace millrace::detail
