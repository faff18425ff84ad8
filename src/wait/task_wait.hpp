#pragma once

#include "base/intrusive_list.hpp"
#include "wait/wait_subject.hpp"

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// A wait for the results of one task or several.
class task_wait : public wait_subject {
 public:
  /// Adds a task to a wait. The wait must outlive this object.
  class named_task final : record_listener {
   public:
    named_task(task_wait& wait, task_record& record) noexcept;
    named_task(const named_task&) = delete;
    named_task& operator=(const named_task&) = delete;
    ~named_task();

    [[nodiscard]] task_record& record() const noexcept { return *record_; }

   private:
    friend task_wait;

    void on_ready(bool on_worker) override;
    void on_moved(pending_wake& wake) noexcept override;

    task_wait& wait_;
    const record_ptr record_;
    list_hook among_unfinished_, among_moved_;  // Guarded by the wait's lock.
  };

  /// With `any_result` the wait is over at the first success.
  task_wait(wait_kind what, time_point real_deadline) noexcept;

  [[nodiscard]] bool can_go_on() const noexcept final { return can_go_on_.load(relaxed); }
  [[nodiscard]] bool is_over() const noexcept final;
  void list_tasks(std::vector<record_ptr>& tasks, std::size_t most) final;
  record_ptr take_moved_task() noexcept final;

  /// The first task to succeed before the deadline, or null. Only for `any_result`.
  [[nodiscard]] const task_record* winner() const noexcept;
  /// Has the first success request a stop of `record`, which this thread may be about to run.
  void stop_on_success(task_record& record) noexcept;
  /// From now on, waits for every task, with no deadline, and cannot throw.
  void wait_for_the_rest() noexcept;

 private:
  [[nodiscard]] bool is_over_locked() const noexcept;
  /// Needs the lock. `wake` is null on the waiting thread.
  void update(pending_wake* wake) noexcept;

  /// A hint, which is never false once `wakeup` has been unparked. The lock orders the rest.
  atomic<bool> can_go_on_{false};
  mutable spin_lock guard_;  // Guards all below, and writes to `kind` and `deadline`.
  bool runs_tasks_;
  intrusive_list<named_task, &named_task::among_unfinished_> unfinished_;
  intrusive_list<named_task, &named_task::among_moved_> moved_;
  const task_record* winner_ = nullptr;
  task_record* running_here_ = nullptr;
};

}  // namespace millrace::detail
