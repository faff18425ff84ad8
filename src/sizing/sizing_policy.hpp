#pragma once

// The controller of `growth::adaptive`: from samples of a pool whose work waits, how many workers it needs.

#include "core/policy/snapshot.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace millrace::detail {

/// What the workers did since the last sample.
struct load_sample {
  time_point now{};                   ///< In real time.
  std::chrono::nanoseconds length{};  ///< Zero for the first sample after a pause.
  time_point pool_time{};             ///< By the pool's clock, which times the keep-alive.
  std::size_t workers = 0;
  std::size_t waiting = 0;     ///< Jobs that no idle worker is about to take.
  std::uint64_t finished = 0;  ///< Jobs other than due tasks.
  double computing = 0;        ///< Processors that the workers used, on average.
  double blocked = 0;          ///< Workers that neither had a processor nor waited for one.
};

struct sizing_limits {
  std::size_t least = 1, most = 1;  ///< Bounds on the number of workers.
  std::size_t processors = 1;
  std::chrono::nanoseconds keep_alive{};
};

/// Consecutive samples at one size.
class load_window {
 public:
  constexpr void add(const load_sample& sample) noexcept {
    const double seconds = std::chrono::duration<double>(sample.length).count();
    ++samples_;
    finished_ += sample.finished;
    seconds_ += seconds;
    computing_ += sample.computing * seconds;
    blocked_ += sample.blocked;
  }

  [[nodiscard]] constexpr bool shows_load() const noexcept { return samples_ >= 4; }
  [[nodiscard]] constexpr bool shows_rate(std::size_t workers) const noexcept {
    return finished_ >= std::max<std::size_t>(16, 2 * workers);
  }

  [[nodiscard]] constexpr double seconds() const noexcept { return seconds_; }

  // These need at least one sample.
  [[nodiscard]] constexpr double computing() const noexcept { return computing_ / seconds_; }
  [[nodiscard]] constexpr double blocked() const noexcept { return blocked_ / samples_; }
  [[nodiscard]] constexpr double rate() const noexcept { return static_cast<double>(finished_) / seconds_; }

 private:
  unsigned samples_ = 0;
  std::uint64_t finished_ = 0;
  double seconds_ = 0, computing_ = 0, blocked_ = 0;
};

namespace sizing {
using namespace std::chrono_literals;

inline constexpr std::chrono::nanoseconds short_period = 5ms, long_period = 20ms;
/// How long no job must finish before blocked workers count as stalled.
inline constexpr std::chrono::nanoseconds shortest_stall = 50ms, longest_stall = 1s;
/// How long the controller waits after a trial that gained nothing.
inline constexpr std::chrono::nanoseconds shortest_hold = 100ms, longest_hold = 1600ms;
/// Bounded, because timers wait while the timer thread starts the workers of one step.
inline constexpr std::size_t largest_step = 64;
/// Blocked workers do not wake at even intervals, so it takes this many more to keep the processors busy.
inline constexpr double headroom = 1.25;
/// A trial is judged once the pool has grown by this factor, since a smaller gain is lost in noise.
inline constexpr double smallest_trial = 1.5;
/// The share of a proportional gain that a trial must show.
inline constexpr double least_gain = 0.3;
/// The share of the best rate that is forgotten in a second.
inline constexpr double fading = 0.8;
}  // namespace sizing

/// A step up that has yet to show a gain.
struct sizing_trial {
  std::size_t workers_before = 0, added = 0;
  double rate_before = 0;
};

/// All that the controller remembers.
struct sizing_memory {
  load_window window{};
  std::uint64_t unsettled_jobs = 0;  ///< Jobs that must finish after a resize before measuring resumes.

  sizing_trial trial{};
  /// The best recent rate at this size. Other processes only lower a rate, so a mean would flatter a trial.
  double best_rate = 0;
  std::chrono::nanoseconds hold{};
  time_point hold_ends{};

  std::chrono::nanoseconds silence{};         ///< Time since a job last finished.
  std::chrono::nanoseconds usual_silence{};   ///< The longest recent silence that ended in a finished job.
  std::chrono::nanoseconds stall_answered{};  ///< The silence at which workers were last added.

  time_point all_needed_at{};   ///< When every worker was last known to be of use, by the pool's clock.
  std::size_t most_needed = 0;  ///< The most workers needed since `all_needed_at`.
};

struct sizing_step {
  sizing_memory memory{};
  std::optional<sizing_decision> decision{};  ///< Empty while the controller is measuring.
};

/// How many workers would keep the processors busy: processors × (1 + time blocked / time computing). Time
/// spent waiting for a processor is in neither, so the answer does not depend on what else the machine runs.
constexpr std::size_t workers_needed(const load_window& load, std::size_t processors) noexcept {
  const double ratio = sizing::headroom * load.blocked() / std::max(load.computing(), 0.001);
  return static_cast<std::size_t>(std::min(static_cast<double>(processors) * (1 + ratio), 1e6));
}

constexpr bool processors_are_busy(const load_window& load, std::size_t workers,
                                   std::size_t processors) noexcept {
  const auto all = static_cast<double>(workers);
  const auto available = static_cast<double>(processors);
  const bool mostly_runnable = all - load.blocked() >= available && load.blocked() < all / 4;
  return mostly_runnable || load.computing() >= 0.97 * available ||
         workers_needed(load, processors) <= workers + (workers / 8);
}

/// One step of the controller. See next_size().
class sizing_rules {
 public:
  constexpr sizing_rules(const sizing_memory& memory, const load_sample& sample,
                         const sizing_limits& limits) noexcept
      : memory_(memory), sample_(sample), limits_(limits), workers_(sample.workers) {}

  constexpr sizing_step apply() noexcept {
    if (sample_.waiting == 0)
      return {memory_, sizing_decision{sizing_reason::no_backlog, workers_, workers_}};
    if (sample_.length.count() <= 0) return resume();
    note_silence();
    if (memory_.unsettled_jobs != 0 && memory_.silence < sizing::long_period) {
      memory_.unsettled_jobs -= std::min(memory_.unsettled_jobs, sample_.finished);
      return {memory_};
    }
    memory_.unsettled_jobs = 0;
    memory_.window.add(sample_);
    if (!memory_.window.shows_load()) return {memory_};
    if (processors_are_busy(memory_.window, workers_, limits_.processors)) return with_busy_processors();
    if (has_stalled()) return break_stall(next_size_up());
    return memory_.window.shows_rate(workers_) ? with_blocked_workers() : sizing_step{memory_};
  }

 private:
  /// Keeps the results of trials across a pause, or each burst of lock contention would add workers.
  constexpr sizing_step resume() noexcept {
    return {{.trial = memory_.trial,
             .best_rate = memory_.best_rate,
             .hold = memory_.hold,
             .hold_ends = memory_.hold_ends,
             .all_needed_at = sample_.pool_time}};
  }

  constexpr void note_silence() noexcept {
    // A late sample may mean that the whole process stood still.
    memory_.silence += std::min(sample_.length, 2 * sizing::long_period);
    if (sample_.finished == 0) return;
    memory_.usual_silence = std::max(memory_.silence, memory_.usual_silence - (memory_.usual_silence / 8));
    memory_.silence = memory_.stall_answered = {};
  }

  [[nodiscard]] constexpr bool has_stalled() const noexcept {
    // A worker that is not blocked may be the one that the rest are waiting for.
    const bool all_blocked = static_cast<double>(workers_) - memory_.window.blocked() < 0.5;
    const auto shortest = sizing::shortest_stall * (all_blocked ? 1 : 4);
    return memory_.silence >= std::clamp(3 * memory_.usual_silence, shortest, sizing::longest_stall) &&
           memory_.silence >= memory_.stall_answered + shortest;
  }

  constexpr sizing_step break_stall(std::size_t size) noexcept {
    memory_.stall_answered = memory_.silence;
    memory_.trial = {};
    return grow(sizing_reason::stalled, size);
  }

  constexpr sizing_step with_busy_processors() noexcept {
    memory_.best_rate = 0;
    // Tasks that spin for each other look like long computations, so add a worker at doubling intervals.
    if (memory_.silence >= (2 * memory_.stall_answered) + sizing::longest_stall) {
      return break_stall(workers_ + 1);
    }
    const std::size_t needed = std::max(workers_needed(memory_.window, limits_.processors), limits_.least);
    memory_.most_needed = std::max(memory_.most_needed, needed);
    if (memory_.silence >= sizing::longest_stall || workers_ <= needed + (needed / 2)) note_all_needed();
    if (memory_.most_needed == 0 || !keep_alive_is_over()) {
      return decide(sizing_reason::processors_busy, workers_);
    }
    memory_.trial = {};
    return shrink(sizing_reason::processors_busy, memory_.most_needed);
  }

  constexpr sizing_step with_blocked_workers() noexcept {
    const double rate = memory_.window.rate();
    memory_.best_rate = std::max(rate, memory_.best_rate * (1 - (sizing::fading * memory_.window.seconds())));
    sizing_trial& trial = memory_.trial;
    if (workers_ <= trial.workers_before) trial = {};

    if (trial.added != 0) {
      const double scale = static_cast<double>(workers_) / static_cast<double>(trial.workers_before);
      if (scale >= sizing::smallest_trial) {
        if (rate < trial.rate_before * (1 + (sizing::least_gain * (scale - 1)))) return undo_trial();
        trial = {};
        memory_.hold = {};
        note_all_needed();
      }
    }
    if (sample_.now < memory_.hold_ends) return decide(sizing_reason::no_gain, workers_);
    // Fewer workers may do as well. If not, the next trial brings them back.
    if (memory_.hold == sizing::longest_hold && workers_ > limits_.least && keep_alive_is_over()) {
      memory_.hold = {};
      return shrink(sizing_reason::no_gain, workers_ / 2);
    }

    const std::size_t size = std::min(next_size_up(), limits_.most);
    if (trial.added == 0) trial = {workers_, 0, memory_.best_rate};
    trial.added += excess(size, workers_);
    return grow(sizing_reason::workers_blocked, size);
  }

  constexpr sizing_step undo_trial() noexcept {
    const sizing_trial trial = memory_.trial;
    memory_.trial = {};
    memory_.hold = std::clamp(2 * memory_.hold, sizing::shortest_hold, sizing::longest_hold);
    memory_.hold_ends = sample_.now + memory_.hold;
    const std::size_t size = std::max({excess(workers_, trial.added), trial.workers_before, limits_.least});
    return decide(sizing_reason::no_gain, std::min(size, workers_));
  }

  [[nodiscard]] constexpr std::size_t next_size_up() const noexcept {
    return std::min(workers_ + std::min({workers_, sample_.waiting, sizing::largest_step}),
                    workers_needed(memory_.window, limits_.processors));
  }

  constexpr sizing_step grow(sizing_reason reason, std::size_t size) noexcept {
    if (workers_ >= limits_.most) return decide(sizing_reason::max_threads, workers_);
    if (reason == sizing_reason::stalled || memory_.hold.count() == 0) note_all_needed();
    return decide(reason, std::min(size, limits_.most));
  }

  constexpr sizing_step shrink(sizing_reason reason, std::size_t size) noexcept {
    note_all_needed();
    return decide(reason, std::min(std::max(size, limits_.least), workers_));
  }

  constexpr void note_all_needed() noexcept {
    memory_.all_needed_at = sample_.pool_time;
    memory_.most_needed = 0;
  }

  [[nodiscard]] constexpr bool keep_alive_is_over() const noexcept {
    return sample_.pool_time - memory_.all_needed_at >= limits_.keep_alive;
  }

  constexpr sizing_step decide(sizing_reason reason, std::size_t size) noexcept {
    const load_window load = memory_.window;
    memory_.window = {};
    if (size != workers_) {
      memory_.unsettled_jobs = workers_;
      memory_.best_rate = 0;
    }
    return {memory_, sizing_decision{reason, workers_, size, load.computing(), load.blocked(), load.rate()}};
  }

  sizing_memory memory_;
  const load_sample& sample_;
  const sizing_limits& limits_;
  const std::size_t workers_;
};

/// Doubles the workers, up to workers_needed(), for as long as each step finishes more work or none finishes.
/// A step that gains nothing is undone, and tried again later. Workers that the processors have had no room
/// for during a whole keep-alive leave.
constexpr sizing_step next_size(const sizing_memory& memory, const load_sample& sample,
                                const sizing_limits& limits) noexcept {
  return sizing_rules(memory, sample, limits).apply();
}

/// How long until the next sample, given the latest decision.
constexpr std::chrono::nanoseconds sampling_period(const sizing_decision& last) noexcept {
  const bool settled = last.reason != sizing_reason::no_backlog && last.target == last.workers;
  return settled ? sizing::long_period : sizing::short_period;
}

}  // namespace millrace::detail
