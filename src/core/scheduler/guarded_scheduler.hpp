#pragma once

#include "base/spinning.hpp"
#include "core/scheduler/scheduler.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace millrace::detail {

enum class awaited_change : bool { termination, idleness };

/// The scheduler inside its lock, which is the pool's lock. The functions passed in run under it.
///
/// Locks nest in this order: a clock's, the wait registry's, this one, that of `held_tasks`, a gate's, then a
/// queue's or a feature's, and then a record's or the timers'. Only the default queue's comes after a
/// record's.
class guarded_scheduler {
 public:
  guarded_scheduler(effect_runner& runner, pool_config config, scheduler_context context)
      : runner_(runner), scheduler_(std::move(config), context) {}

  /// Applies `event`, unlocks, and carries out the effects, which may run user code.
  template <std::invocable<scheduler&> Event>
  auto update(Event event) {
    const event_scope scope{*this, lock_after_spinning(guard_), true};
    return event(scheduler_);
  }

  /// As update(), but runs no user code, so the caller may hold another lock. The event must neither make
  /// room nor ask for a worker.
  template <std::invocable<scheduler&> Event>
  auto update_quietly(Event event) {
    const event_scope scope{*this, lock_after_spinning(guard_), false};
    return event(scheduler_);
  }

  template <std::invocable<const scheduler&> Reader>
  auto read(Reader reader) const {
    const auto lock = lock_after_spinning(guard_);
    return std::invoke(reader, scheduler_);
  }

  /// Blocks until `done` holds, checking it after each `change`. Returns false if the deadline passes first.
  bool wait_until(awaited_change change, time_point real_deadline,
                  std::predicate<const scheduler&> auto done) {
    std::unique_lock lock(guard_);
    while (!std::invoke(done, std::as_const(scheduler_))) {
      if (os::now() >= real_deadline) return false;
      wait(lock, change, real_deadline);
    }
    return true;
  }

  /// The number of events so far, plus the calls of count_change().
  [[nodiscard]] std::uint64_t changes() const noexcept;
  void count_change() noexcept;
  void wait_for_change(std::uint64_t seen, time_point real_deadline);

 private:
  struct event_scope {
    ~event_scope() { owner.end_event(lock, may_run_user_code); }

    guarded_scheduler& owner;
    mutable std::unique_lock<mutex> lock;
    bool may_run_user_code;
  };

  void end_event(std::unique_lock<mutex>& lock, bool may_run_user_code) noexcept;
  void wait(std::unique_lock<mutex>& lock, awaited_change change, time_point real_deadline);

  effect_runner& runner_;
  alignas(line_size) mutable mutex guard_;  // Guards all below.
  scheduler scheduler_;
  condition changed_;
  std::size_t awaiting_termination_ = 0;
  std::size_t awaiting_idleness_ = 0;
  std::size_t awaiting_change_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace millrace::detail
