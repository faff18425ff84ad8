#pragma once

#include "core/pool/pool_core.hpp"
#include "core/task/weak_record.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>

namespace millrace::detail {

/// How long a closing pool waits for the coroutine tasks that it has cancelled.
inline constexpr std::chrono::seconds time_to_unwind{1};

/// A coroutine task's entry among those that a pool has started.
struct started_coroutine {
  task_record& record;
  list_hook in_lane{};
  std::size_t lane = 0;
};

enum class coroutine_end : std::uint8_t {
  own,
  cancelled,  ///< The pool has asked it to stop.
  counted     ///< The pool has terminated, and counted it as abandoned.
};

/// A pool's coroutine tasks that have started and not ended. After a stop, its workers stay to resume those,
/// which it has cancelled, and run nothing else. Thread-safe.
class coroutine_tasks final : pool_service, scheduler_hook {
 public:
  /// `bound` is activated with this.
  coroutine_tasks(pool_core& pool, scheduler_hook& bound, bool timing)
      : pool_(pool), bound_(bound), off_worker_(timing) {
    pool.add_service(*this);
  }

  /// Before the pool accepts one.
  void expect_one() noexcept;
  void add(started_coroutine& entry) noexcept;
  coroutine_end remove(started_coroutine& entry) noexcept;
  void count_run(bool threw, std::chrono::nanoseconds length) noexcept;
  void count_abandoned(task_record& record) noexcept;

  [[nodiscard]] bool any_started() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  /// Calls `visit` with no lock held. Leaves out those that the pool has asked to stop.
  void for_each_started(const std::function<void(const weak_record&)>& visit);
  /// How many have been removed.
  [[nodiscard]] std::uint64_t ended() const noexcept;
  /// Of those that ended on a thread other than a worker.
  [[nodiscard]] const run_counts& counts_off_workers() const noexcept { return off_worker_; }

  // For the destructor of the pool.
  /// Asks them all to stop. False if there are none.
  bool cancel_all() noexcept;
  /// They have had their time, so a stop gives them no more.
  void end_unwinding() noexcept;
  /// For a worker that will not come back from the job that it had at the stop. Needs the pool's lock.
  void worker_idles(scheduler& state, worker& self) noexcept override;

 private:
  using coroutine_list = intrusive_list<started_coroutine, &started_coroutine::in_lane>;

  /// Keeps a reader's place in a lane while it does not have the lock.
  struct bookmark {
    coroutine_list::iterator next;
    list_hook in_lane{};
  };

  /// Workers start and end coroutines in lanes of their own.
  struct alignas(line_size) lane {
    void unlink(started_coroutine& entry) noexcept;

    spin_lock guard;  // Guards writes to all of these.
    coroutine_list started, asked_to_stop;
    intrusive_list<bookmark, &bookmark::in_lane> bookmarks;  // In `started`.
    atomic<std::size_t> size{0};
    atomic<std::uint64_t> ended{0};
  };

  void stop_requested() noexcept override;
  void terminating() noexcept override;

  void closing(scheduler& state) noexcept override;
  [[nodiscard]] pending_work pending(const scheduler& /*state*/) const noexcept override {
    return {.is_unfinished = any_started()};
  }
  [[nodiscard]] time_point keeps_workers_until() const noexcept override;

  void request_stops() noexcept;
  void extend_unwinding(const scheduler& state) noexcept;

  pool_core& pool_;
  scheduler_hook& bound_;
  atomic<bool> is_expected_{false}, are_cancelled_{false};
  std::array<lane, controlled ? 2 : 8> lanes_;
  spin_lock off_worker_guard_;
  run_counts off_worker_;

  // Guarded by the pool's lock.
  time_point unwinding_ends_ = never;  // In real time. It does not end while there are last_jobs_.
  std::size_t last_jobs_ = 0;          // Those that the workers had at the stop, and still have.
};

}  // namespace millrace::detail
