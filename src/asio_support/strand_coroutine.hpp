#pragma once

#include "core/task/weak_record.hpp"
#include "wait/task_needs.hpp"

#include <millrace/detail/local_values.hpp>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace millrace::detail {

/// What a strand knows of the coroutine task that it was made for. Thread-safe, except where it says
/// "inside", which is for the thread that is inside the strand.
class strand_coroutine : public recycled {
 public:
  /// `pin` is for a guest, whose steps may go on after its pool is destroyed.
  strand_coroutine(local_values inherited, std::shared_ptr<pool_core> pin) noexcept
      : pin_(std::move(pin)), locals_{std::move(inherited), nullptr} {}

  [[nodiscard]] bool is_guest() const noexcept { return pin_ != nullptr; }
  /// Null before the task has started and after it has ended. The record may be used only inside.
  [[nodiscard]] task_record* record() const noexcept { return record_.load(relaxed); }
  /// From now on the handlers of the strand are parts of `coroutine`. Null ends that, before the record does.
  void set_record(task_record* coroutine) noexcept;
  /// As record(), for any thread.
  [[nodiscard]] record_ptr retained_record() const noexcept;

  /// Call before the first step. `now` is `never` unless the pool is measured, as in the next.
  void introduce(task_record& coroutine, time_point now) noexcept;
  [[nodiscard]] const task_identity& identity() const noexcept { return identity_; }
  void step_begins() noexcept { suspended_at_.set(in_step); }
  void step_ends(time_point now) noexcept { suspended_at_.set(now); }
  /// Empty during a step.
  [[nodiscard]] std::optional<suspension> suspended() const noexcept;

  /// Use them only inside.
  [[nodiscard]] task_locals& locals() noexcept { return locals_; }

  /// Either the caller then sees that the strand is ready, or the thread that makes it ready sees the watch.
  void watch() noexcept { watched_.store(true); }
  void became_ready() noexcept {
    if (watched_.load()) tell_watchers();
  }

  /// Call only inside. Records that the coroutine has started an operation that waits for `work`.
  void note_awaited(awaited_work work) noexcept;
  /// Call only inside. Releases the awaited work that has ended, and so its results.
  void forget_what_has_ended() noexcept;
  /// Call only inside. If the latest work is `whole`, its parts take over its role, which this returns.
  await_role pass_role_to_parts(const task_record& whole) noexcept;
  /// Call only inside.
  void note_limiter_request(std::weak_ptr<const limiter_waiter> request) noexcept;
  /// Fills in the latest `most` of `awaited`, and `limiter_request`.
  void list_awaited(task_needs& needs, std::size_t most) const;

 private:
  static constexpr time_point in_step = time_point::min();

  void tell_watchers() noexcept;

  const std::shared_ptr<pool_core> pin_;
  task_locals locals_;
  task_identity identity_;
  weak_record owner_of_labels_;  // A step may outlast its task.
  reported<time_point> suspended_at_{in_step};
  atomic<bool> watched_{false};
  mutable spin_lock guard_;  // Guards writes to all below, and reads from outside.
  /// Not owned, since the task's result may hold its executor.
  atomic<task_record*> record_{nullptr};
  std::vector<awaited_work> awaited_;
  std::weak_ptr<const limiter_waiter> limiter_request_;
};

}  // namespace millrace::detail
