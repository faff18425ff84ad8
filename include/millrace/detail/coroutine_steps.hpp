#pragma once

#include <millrace/detail/recycler.hpp>
#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/task_record.hpp>
#include <millrace/task.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace millrace::detail {

class group_state;

/// A task or a group that a coroutine awaits.
struct awaited_work {
  record_ptr<> task{};
  std::shared_ptr<group_state> group{};
};

/// The functions that were given to one coroutine task's executor, and have not run. They run one at a time,
/// as parts of that task. Each has a `step_handler` on the strand, but a worker that waits for the task may
/// come first, and so needs to run no stranger's handler. Thread-safe.
class coroutine_steps {
 public:
  /// Only the workers of `helpers`, which may be empty, run steps out of a wait.
  coroutine_steps(task_record& coroutine, std::weak_ptr<task_owner> helpers) noexcept;

  /// Returns the number for the step's handler. Empty if it takes over the handler of one that a waiting
  /// worker has run, since those would otherwise pile up behind that worker.
  std::optional<std::uint64_t> add(task step);
  /// Lets a waiting worker run it. Not before its handler is on the strand, since it may end the pool's work.
  void offer(std::uint64_t number) noexcept;
  /// Runs it, unless that has been done. If another step is running elsewhere or out of a wait, it follows
  /// that one.
  void run(std::uint64_t number);
  void drop(std::uint64_t number) noexcept;

  /// Later steps are plain handlers.
  void task_ended() noexcept;
  /// Inside a step.
  void note_awaited(awaited_work work) noexcept;

  // For a waiting worker.

  /// If there is none, the pool's waiting workers are woken at the next change.
  bool has_offered_step() noexcept;
  void run_offered_step();
  /// Empty past the last, and while a step runs.
  std::optional<awaited_work> awaited(std::size_t index) noexcept;

 private:
  struct entry {
    task step;
    std::uint64_t number = 0;
    bool offered = false;
    bool due = false;  // Its handler has run.
  };
  using entries = std::list<entry, cell_allocator<entry>>;

  entries::iterator find(std::uint64_t number) noexcept;
  void run_from(entries::iterator first, std::unique_lock<spin_lock>& lock, bool on_strand);
  void resume(task& step);
  void forget_what_has_ended() noexcept;
  void unlock_and_wake(std::unique_lock<spin_lock>& lock) noexcept;

  const std::weak_ptr<task_owner> helpers_;
  const bool may_be_helped_;

  // These belong to the thread that runs a step.
  task_record* coroutine_;  // Not owned, since the task's result may hold its executor.
  std::vector<awaited_work> awaited_;

  spin_lock guard_;  // Guards all below.
  entries waiting_;
  std::uint64_t last_number_ = 0;
  std::uint64_t spare_handler_ = 0;  // Zero for none.
  std::size_t due_ = 0;
  bool running_ = false;
  bool running_on_strand_ = false;
  bool watched_ = false;
};

/// Runs one step, or drops it if it is destroyed first.
class step_handler {
 public:
  step_handler(std::shared_ptr<coroutine_steps> steps, std::uint64_t number) noexcept
      : steps_(std::move(steps)), number_(number) {}
  step_handler(step_handler&&) noexcept = default;
  step_handler& operator=(step_handler&&) = delete;
  ~step_handler() {
    if (steps_) steps_->drop(number_);
  }

  void operator()() { std::exchange(steps_, nullptr)->run(number_); }

 private:
  std::shared_ptr<coroutine_steps> steps_;
  std::uint64_t number_;
};

/// For a coroutine task that is starting. Null if nothing needs to know the task after a `co_await`, so that
/// it can run on a bare strand.
std::shared_ptr<coroutine_steps> steps_for(task_record& coroutine, bool shares_strand);

}  // namespace millrace::detail
