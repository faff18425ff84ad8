#pragma once

#include "runtime/pool_core.hpp"
#include "runtime/spawning.hpp"

#include <millrace/detail/task_access.hpp>

#include <optional>
#include <utility>

namespace millrace::detail {

/// The right to put one task into a pool, or the reason why it was refused. Use or destroy it on the thread
/// that acquired it.
class permit {
 public:
  explicit permit(drop_reason refusal) noexcept : refusal_(refusal) {}
  /// For a new worker or, if `pending` is empty, for a place reserved in the queue or among the `held` tasks.
  /// A `turn` has entered, and outlives this.
  permit(pool_core& pool, pending_worker pending, bool for_coroutine, task_turn* turn = nullptr,
         bool held = false) noexcept
      : pool_(&pool), pending_(std::move(pending)), turn_(turn), for_coroutine_(for_coroutine), held_(held) {}
  permit(permit&& other) noexcept
      : refusal_(other.refusal_),
        pool_(std::exchange(other.pool_, nullptr)),
        pending_(std::move(other.pending_)),
        turn_(other.turn_),
        for_coroutine_(other.for_coroutine_),
        held_(other.held_) {}
  permit& operator=(permit&&) = delete;
  ~permit() { release(); }

  explicit operator bool() const noexcept { return refusal_ == drop_reason::none; }
  [[nodiscard]] drop_reason refusal() const noexcept { return refusal_; }

  /// Takes a prepared task. False, leaving it, if it has already ended. After an exception from the queue,
  /// `work` still has its record.
  bool send(task& work);
  /// As send(), but a task that its deadline, its group or its stop token ended on its way here counts as
  /// accepted and ended, just as it would have a moment later.
  bool admit(task& work);
  /// Gives it up unused.
  void release() noexcept;

 private:
  bool send_held(task& work, task_record& record) noexcept;

  drop_reason refusal_ = drop_reason::none;
  pool_core* pool_ = nullptr;  // Null once it is used or released.
  pending_worker pending_;
  task_turn* turn_ = nullptr;
  bool for_coroutine_ = false;
  bool held_ = false;
};

/// Applies the admission rule to a new task. `policy`, if given, is set to the one in force at a refusal.
/// A caller that has no policy must not block, so it does not wait out a slow start of the first worker.
permit acquire_permit(pool_core& pool, const permit_request& request,
                      rejection_policy* policy = nullptr) noexcept;
/// What a prepared task asks for.
permit_request request_for(const pool_core& pool, const task& work) noexcept;
/// The same for the first waiter of that kind, which it moves to `first` unless the answer is `saturated`.
permit acquire_permit_for_waiter(pool_core& pool, bool for_coroutine, std::optional<waiter>& first) noexcept;
/// The place of the task that the pool would sacrifice. Unless that has been dropped, it is put in `victim`.
permit evict_for_permit(pool_core& pool, permit_request request, task& victim) noexcept;

/// For a verdict that refuses.
drop_reason refusal_of(admission verdict) noexcept;

inline bool is_coroutine(const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return record != nullptr && record->is_coroutine;
}

}  // namespace millrace::detail
