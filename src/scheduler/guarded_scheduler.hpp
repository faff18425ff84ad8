#pragma once

#include "scheduler/scheduler.hpp"
#include "sync/spinning.hpp"

#include <concepts>
#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>

namespace millrace::detail {

enum class awaited_change : bool { termination, idleness };

/// The scheduler inside its lock, which is the pool's lock. The functions passed in run under it.
///
/// Locks nest in this order: a clock's, the wait registry's, this one, then one of a queue's, a group's, a
/// record's or the reactor's, and then Asio's.
class guarded_scheduler {
 public:
  guarded_scheduler(effect_runner& runner, pool_config config, schedule_options scheduling, bool has_watchdog,
                    scheduler_context context)
      : runner_(runner), scheduler_(std::move(config), scheduling, has_watchdog, context) {}

  /// Applies `event`, unlocks, and carries out the effects, which may run user code.
  template <std::invocable<scheduler&> Event>
  auto update(Event event) {
    const event_scope scope{*this, lock_after_spinning(guard_), true};
    return event(scheduler_);
  }

  /// For a caller that holds another lock, and an event that neither makes room nor asks for a worker. Its
  /// effects run no user code.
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

  /// Blocks until `done`, which is asked again after each such change. False at the deadline.
  bool wait_until(awaited_change change, time_point real_deadline,
                  std::predicate<const scheduler&> auto done) {
    std::unique_lock lock(guard_);
    while (!std::invoke(done, std::as_const(scheduler_))) {
      if (os::now() >= real_deadline) return false;
      wait(lock, change, real_deadline);
    }
    return true;
  }

  /// How many events there have been, and calls of count_change().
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
