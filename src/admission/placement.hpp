#pragma once

// The admission rule: core, queue, max.

#include "pool_lock.hpp"
#include "workers/staffing.hpp"

#include <cstddef>

namespace millrace::detail {

/// The right to put one task into a pool, or the reason why it was refused. Fill or destroy it on the thread
/// that found it, without the pool's lock.
class place {
 public:
  explicit place(drop_reason refusal) noexcept : refusal_(refusal) {}
  /// On a new worker or, if `hired` is empty, reserved in the queue.
  place(pool_core& pool, recruit hired, bool for_coroutine) noexcept
      : pool_(&pool), hired_(std::move(hired)), for_coroutine_(for_coroutine) {}
  place(place&& other) noexcept
      : refusal_(other.refusal_),
        pool_(std::exchange(other.pool_, nullptr)),
        hired_(std::move(other.hired_)),
        for_coroutine_(other.for_coroutine_) {}
  place& operator=(place&&) = delete;
  ~place() { give_up(); }

  explicit operator bool() const noexcept { return refusal_ == drop_reason::none; }
  [[nodiscard]] drop_reason refusal() const noexcept { return refusal_; }

  /// Takes a prepared task. False, leaving it, if it has already ended. After an exception from the queue,
  /// `work` still has its record.
  bool fill(task& work);
  /// As fill(), but a task whose deadline passed on its way here counts as accepted and expired, just as it
  /// would have a moment later.
  bool admit(task& work);
  void give_up() noexcept;

 private:
  void release_coroutine() noexcept;

  drop_reason refusal_ = drop_reason::none;
  pool_core* pool_ = nullptr;  // Null once it is filled or given up.
  recruit hired_;
  bool for_coroutine_ = false;
};

/// With `behind_waiters`, it leaves room for the producers who already wait. Lets go of the lock meanwhile.
place find_place(pool_lock& lock, bool for_coroutine, bool behind_waiters) noexcept;

/// The place of the task that the queue would sacrifice, which it puts in `victim`.
place evict_for_place(pool_core& pool, bool for_coroutine, task& victim) noexcept;

std::size_t free_coroutine_places(pool_lock& lock) noexcept;

/// The slow end of a push: wakes or starts a worker.
void attend(pool_core& pool) noexcept;

inline bool is_coroutine(const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return record != nullptr && record->is_coroutine;
}

}  // namespace millrace::detail
