#pragma once

#include "core/pool/pool_core.hpp"
#include "wait/baton.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace millrace::detail {

/// A pool's threads at one moment.
struct thread_census {
  std::size_t max_threads = 0;
  /// A worker is idle or starting, or there is none, which a spare would not mend.
  bool has_free_worker = false;
  bool has_idle_spare = false;
  std::vector<const thread_status*> busy{};  ///< Workers, and then spares.
  std::size_t busy_workers = 0;
  const thread_status* runner = nullptr;
  bool handlers_wait = false;
  time_point last_progress{};  ///< In real time.
};

struct spare_orders {
  std::vector<record_ptr> tasks{};  ///< The last is run first.
  bool runs_handlers = false;
};

enum class spare_call : std::uint8_t { answered, needs_thread, none_left };

/// At most one of `needed` and `handler` is set.
struct spare_job {
  record_ptr needed{};
  task handler{};
  std::vector<record_ptr> withdrawn{};
};

/// The *spares*: threads beyond `max_threads` that stand in for a pool's workers while those are blocked in
/// waits. A review calls for them. Each function takes the pool's lock, unless it is given the scheduler.
class spare_threads final : pool_service, scheduler_hook {
 public:
  using thread_loop = void (*)(pool_core&, worker&) noexcept;

  /// Each spare runs `loop`.
  spare_threads(pool_core& pool, thread_loop loop) : pool_(pool), loop_(loop) { pool.add_service(*this); }

  /// Whether `member` is a worker or a spare that is inside a job, or about to be.
  [[nodiscard]] bool has_job(const scheduler& state, const worker& member) const noexcept;
  /// Counts the idle spare and the worker that stands aside. Returns nothing if one is about to resume.
  [[nodiscard]] std::optional<std::size_t> threads_at_rest(const scheduler& state) const noexcept;
  /// Null unless the pool has spares, and may run only one thread at a time. Takes no lock.
  [[nodiscard]] baton* baton_in_use() noexcept { return one_at_a_time_.load() ? &baton_ : nullptr; }

  // For a review. These run no user code.
  thread_census look_at_threads();
  /// Gives the spares new orders, leaving the old tasks in `orders`. On `needs_thread`, call start_thread().
  spare_call call(spare_orders& orders) noexcept;
  /// Once a handler waits and no worker is idle, requests a review for `real_time`.
  void watch_for_handlers(time_point real_time) noexcept;

  /// Returns false if the thread factory fails.
  bool start_thread() noexcept;
  /// Takes back what the spares were told to do.
  void withdraw_orders() noexcept;

  // For a spare.
  spare_job take_job(const worker& self) noexcept;
  /// For a spare with no job. Returns true if it stays as the idle spare. Otherwise it is now `exiting`.
  bool stays(worker& self) noexcept;

  /// Until then, reviews of this pool's waits are left to the `review_alarm`. Guarded by the registry's lock.
  time_point reviews_pause_until = time_point::min();

 private:
  void needed_task_queued(task_record& record) noexcept override;
  void before_idle(worker& self) noexcept override;

  void before_signals(scheduler& state) noexcept override;
  [[nodiscard]] signal_bits signals(const scheduler& state) const noexcept override;
  void after_signals(scheduler& state) noexcept override;
  void worker_idles(scheduler& state, worker& /*self*/) noexcept override { dismiss(state); }
  void closing(scheduler& state) noexcept override { dismiss(state); }

  [[nodiscard]] bool needs_baton(const scheduler& state) const noexcept;
  [[nodiscard]] bool worker_stands_aside(const scheduler& state) const noexcept;
  [[nodiscard]] bool watches_for_handlers(const scheduler& state) const noexcept;
  bool must_stand_aside(scheduler& state, worker& self) noexcept;
  void wake_idle_spare(scheduler& state) noexcept;
  void dismiss(scheduler& state) noexcept;
  std::vector<record_ptr> take_orders() noexcept;

  pool_core& pool_;
  const thread_loop loop_;
  baton baton_;
  atomic<bool> one_at_a_time_{false};  // What needs_baton() said at the end of the last event.

  // Guarded by the pool's lock.
  bool on_call_ = false;     // From when a spare is called until a worker is free.
  bool promised_ = false;    // A review is about to start a spare.
  worker* idle_ = nullptr;   // The one idle spare. Any other spare with no job exits.
  worker* aside_ = nullptr;  // See must_stand_aside().
  /// The ordered tasks. Once the orders lapse, they stay until a thread can release them outside the lock.
  std::vector<record_ptr> tasks_;
  bool orders_stand_ = false;
  std::size_t handlers_left_ = 0;
  time_point review_if_handler_waits_ = never;
  // When the count of finished jobs was last seen to change, in real time.
  std::uint64_t jobs_seen_ = 0;
  time_point last_progress_ = time_point::min();
};

inline spare_threads& spares_of(const pool_core& pool) noexcept { return service_of<spare_threads>(pool); }

}  // namespace millrace::detail
