#pragma once

#include "wait/wait_host.hpp"

#include <millrace/detail/local_values.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/task_record.hpp>

#include <utility>
#include <vector>

namespace millrace::detail {

/// What a strand knows of the coroutine task that it was made for. Thread-safe, except where it says
/// "inside", which is for the thread that is inside the strand.
class strand_coroutine : public recycled {
 public:
  explicit strand_coroutine(local_values inherited) noexcept : locals_{std::move(inherited), nullptr} {}

  /// Null before the task has started and after it has ended. Only inside may the record be used.
  [[nodiscard]] task_record* record() const noexcept { return record_.load(relaxed); }
  void set_record(task_record* coroutine) noexcept;
  /// Inside.
  [[nodiscard]] task_locals& locals() noexcept { return locals_; }

  /// Either the caller then sees that the strand is ready, or whoever makes it so sees this.
  void watch() noexcept { watched_.store(true); }
  void became_ready() noexcept {
    if (watched_.load()) tell_watchers();
  }

  /// Inside. The coroutine has started an operation that waits for `work`.
  void note_awaited(awaited_work work) noexcept;
  /// Inside. Lets go of results that the coroutine has taken.
  void forget_what_has_ended() noexcept;
  [[nodiscard]] std::vector<awaited_work> awaited() const;

 private:
  void tell_watchers() noexcept;

  task_locals locals_;
  atomic<bool> watched_{false};
  mutable spin_lock guard_;  // Guards writes to these two, and reads from outside.
  /// Not owned, since the task's result may hold its executor.
  atomic<task_record*> record_{nullptr};
  std::vector<awaited_work> awaited_;
};

}  // namespace millrace::detail
