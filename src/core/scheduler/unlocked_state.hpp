#pragma once

// The parts of the scheduler's state that threads use without the pool's lock.

#include "core/policy/signals.hpp"

#include <cstddef>

namespace millrace::detail {

/// Written by the scheduler at the end of each event, and read by anybody.
///
/// No wake-up is lost, because each side writes before it reads. A thread that pushes or pops reads the
/// signals afterwards, and the scheduler, having raised a signal, reads the queues' synced sizes.
class alignas(line_size) published_state {
 public:
  [[nodiscard]] signal_bits signals() const noexcept { return signals_.load(); }
  [[nodiscard]] run_state state() const noexcept { return static_cast<run_state>(state_.load()); }
  [[nodiscard]] time_point next_due() const noexcept {
    return time_point(time_point::duration(next_due_.load(relaxed)));
  }
  /// A worker whose own queue holds more handlers than this asks whether the pool should grow.
  [[nodiscard]] std::size_t local_handler_limit() const noexcept {
    return local_handler_limit_.load(relaxed);
  }
  /// Whether the user's pool object has been destroyed.
  [[nodiscard]] bool destroyed() const noexcept { return destroyed_.load(); }

 private:
  friend class scheduler;

  atomic<signal_bits> signals_{0};
  atomic<int> state_{0};
  atomic<time_point::rep> next_due_{never.time_since_epoch().count()};
  atomic<std::size_t> local_handler_limit_{SIZE_MAX};
  atomic<bool> destroyed_{false};
};

/// Counts the outstanding work, such as tracked executors, that threads other than workers have begun, less
/// what they have ended. Each worker keeps a count of its own, so only the sum means anything.
class alignas(line_size) outstanding_work {
 public:
  // Relaxed, because the caller already holds outstanding work or the pool itself.
  void start() noexcept { word_.fetch_add(unit, relaxed); }

  /// Returns false, doing nothing, once the pool is shut down: the caller must then tell the scheduler.
  bool try_finish() noexcept {
    // Release, so that whoever sees no work outstanding also sees the handlers that it posted.
    for (std::ptrdiff_t seen = word_.load(relaxed); (seen & closed) == 0;) {
      if (word_.compare_exchange_weak(seen, seen - unit, release, relaxed)) return true;
    }
    return false;
  }

  /// Call after start(): either a shutdown sees the new work, or this call sees the shutdown.
  [[nodiscard]] bool is_open() const noexcept { return (word_.load() & closed) == 0; }

 private:
  friend class scheduler;
  static constexpr std::ptrdiff_t closed = 1, unit = 2;

  void close() noexcept { word_.fetch_or(closed); }
  void finish() noexcept { word_.fetch_sub(unit); }
  [[nodiscard]] std::ptrdiff_t count() const noexcept { return word_.load() >> 1; }

  atomic<std::ptrdiff_t> word_{0};
};

/// Counts the *takers*: workers that have stopped being idle for a job that they have yet to pop. While there
/// are any, the pool looks fuller than it is.
class alignas(line_size) taker_count {
 public:
  [[nodiscard]] std::size_t get() const noexcept { return count_.load(); }

  /// Whether the queues' sizes, if read after this, agree with the number of idle workers.
  [[nodiscard]] bool steady() const noexcept {
    // A taker gets here if its queue throws and `on_uncaught` submits. It must not wait for itself.
    return get() == 0 || per_thread<taking>().from == this;
  }

  /// Called by the taker once it has its job.
  void end() noexcept {
    per_thread<taking>().from = nullptr;
    count_.fetch_sub(1);
  }

 private:
  friend class scheduler;
  struct taking {
    const taker_count* from = nullptr;
  };

  void begin() noexcept {
    per_thread<taking>().from = this;
    count_.fetch_add(1);
  }

  atomic<std::size_t> count_{0};
};

struct unlocked_state {
  published_state published;
  outstanding_work outstanding;
  taker_count takers;
};

}  // namespace millrace::detail
