#include "wait/waiting.hpp"

#include "base/escaping.hpp"
#include "base/unfinished_work.hpp"
#include "core/pool/permits.hpp"
#include "core/task/nesting.hpp"
#include "wait/needed_tasks.hpp"
#include "wait/registry.hpp"
#include "wait/spare_policy.hpp"
#include "wait/spare_threads.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <new>
#include <string>
#include <vector>

namespace millrace::detail {
namespace {

pool_core* pool_of_this_worker() noexcept { return pool_core::of(this_task_context().pool); }

/// Needs nested_run::fits().
bool run_named(task_record& record, bool even_if_timed) noexcept {
  const bool deferred = caller_run::is_deferred(record);
  pool_core* pool = pool_of_this_worker();
  if (!deferred && pool == nullptr) return false;
  const nested_run nested;
  if (!deferred) return run_needed(*pool, record, even_if_timed);
  caller_run::run_deferred(record);
  return true;
}

void give_up_run_right() noexcept {
  if (thread_status* own = thread_status::own()) own->give_up_run_right();
}

/// A caller-run task must not keep a permit that counts workers while it waits: no worker would lend it.
void give_up_callers_permits() noexcept {
  const task_context& context = this_task_context();
  for (const task_frame* frame = context.frame; frame != nullptr; frame = frame->outer) {
    const permit_set* permits = permits_in_use(*frame);
    task_owner* pool = permits != nullptr ? permits->caller_runs_for : nullptr;
    if (pool != nullptr && pool != context.pool) release_worker_permits(pool_core::of(*pool), *frame->record);
  }
}

/// Lets a review find the wait behind each task on this thread's stack. A frame keeps its mark until it ends.
void mark_frames(std::uint32_t thread) noexcept {
  for (task_frame* frame = this_task_context().frame; frame != nullptr && frame->marked_by == 0;
       frame = frame->outer) {
    frame->marked_by = thread;
    if (frame->record != nullptr) frame->record->mark_blocked(thread);
  }
}

void report_long_wait(wait_subject& subject) noexcept {
  constexpr std::size_t most_named = 3;
  try {
    std::vector<record_ptr> tasks;
    subject.list_tasks(tasks, unbounded);
    std::erase_if(tasks, [](const record_ptr& task) { return task->running_here(); });
    std::string line = "the destructor of " + subject.describe_destroyed() + " has waited 5 s for ";
    for (std::size_t index = 0; index < std::min(tasks.size(), most_named); ++index) {
      line += (index == 0 ? "" : ", ") + tasks[index]->describe();
    }
    if (tasks.size() > most_named) line += " and " + std::to_string(tasks.size() - most_named) + " more";
    if (!tasks.empty()) log_line(line);
  } catch (const std::bad_alloc&) {
    log_line("the destructor of a group or a periodic task has waited 5 s");
  }
}

/// One call of wait_for().
class wait_in_progress {
 public:
  explicit wait_in_progress(wait_subject& subject) noexcept
      : subject_(subject),
        entry_{.subject = &subject,
               .deadline = subject.deadline,
               .worker_of = pool_of_this_worker(),
               .runs_tasks = nested_run::fits(),
               .frames = this_task_context().frame} {}
  wait_in_progress(const wait_in_progress&) = delete;
  wait_in_progress& operator=(const wait_in_progress&) = delete;

  ~wait_in_progress() {
    if (entry_.since != never) withdraw_spare_orders();
  }

  std::exception_ptr run() noexcept {
    while (!subject_.is_over()) {
      if (const record_ptr named = subject_.take_moved_task()) {
        run_moved(*named);
      } else if (subject_.deadline != never && os::now() >= subject_.deadline) {
        break;
      } else if (!spin()) {
        block();
      }
      const auto [error, unstarted, runs_handler] = std::exchange(entry_.ruling, {});
      if (error && !unstarted) return error;
      if (error) give_up_on(*unstarted, error);
      if (runs_handler) run_handler();
    }
    return std::move(failure_);
  }

 private:
  void run_moved(task_record& named) noexcept {
    if (entry_.runs_tasks) {
      const bool ran = run_named(named, subject_.kind == wait_kind::join);
      if (ran && named.is_resumable && entry_.worker_of != nullptr) look_up_from_resuming();
    } else if (caller_run::is_deferred(named)) {
      give_up_on(named, nested_run::too_deep());  // No other thread could run it.
    }
  }

  /// Joins a review now and then: a coroutine that keeps yielding may wait for one that needs a spare.
  void look_up_from_resuming() noexcept {
    const time_point now = os::now();
    if (looks_up_at_ == never) looks_up_at_ = now + coroutine_presumption;
    if (now < looks_up_at_ && thread_status::own()->held == nullptr) return;
    if (entry_.since == never) prepare_to_block();
    give_up_run_right();
    if (now >= looks_up_at_) {
      entry_.is_resuming = true;
      wait_registry::of_process().block(entry_, never);
      entry_.is_resuming = false;
      looks_up_at_ = never;
    }
    take_baton_if_in_use();
  }

  void run_handler() const noexcept {
    const nested_run nested;
    run_handler_in_wait(*entry_.worker_of);
  }

  void give_up_on(task_record& unstarted, const std::exception_ptr& why) noexcept {
    if (subject_.give_up_on(unstarted, why) && !failure_) failure_ = why;
  }

  bool spin() noexcept {
    if (!subject_.spins) return false;
    spin_governor& governor = per_thread<spin_governor>();
    return governor.allows_spin() && governor.spin([this] { return subject_.can_go_on(); });
  }

  void block() noexcept {
    if (entry_.since == never) return prepare_to_block();
    const blocking_scope blocked(blocked_in::library);
    const time_point wake_at = std::min(subject_.deadline, report_at_);
    // No need to register: nothing waits for a thread that is neither a pool's nor inside a task.
    if (thread_status::own() == nullptr && (entry_.frames == nullptr || !entry_.has_needs())) {
      subject_.wakeup.park_until(wake_at);
    } else if (entry_.has_needs()) {
      give_up_run_right();
      wait_registry::of_process().block(entry_, wake_at);
      take_baton_if_in_use();
    } else {
      wait_registry::of_process().block(entry_, wake_at);
    }
    if (report_at_ == never || os::now() < report_at_) return;
    report_at_ = never;
    report_long_wait(subject_);
  }

  void prepare_to_block() noexcept {
    entry_.since = os::now();
    if (subject_.describe_destroyed && !controlled) report_at_ = entry_.since + std::chrono::seconds(5);
    if (subject_.kind <= wait_kind::join) give_up_callers_permits();
    if (!entry_.has_needs()) return;
    if (unfinished_work* work = unfinished_work::own(); work != nullptr && entry_.runs_tasks) {
      const nested_run nested;
      work->finish();
    }
    withdraw_spare_orders();
    if (thread_status::own() == nullptr && entry_.frames == nullptr) return;
    entry_.thread = static_cast<std::uint32_t>(unique_thread_number());
    mark_frames(entry_.thread);
  }

  /// The spares' orders are stale once the set of blocked waits has changed.
  void withdraw_spare_orders() const noexcept {
    if (entry_.worker_of != nullptr && entry_.has_needs()) spares_of(*entry_.worker_of).withdraw_orders();
  }

  wait_subject& subject_;
  blocked_wait entry_;
  time_point report_at_ = never, looks_up_at_ = never;
  std::exception_ptr failure_;
};

}  // namespace

std::exception_ptr wait_for(wait_subject& subject) noexcept { return wait_in_progress(subject).run(); }

void take_baton_if_in_use() noexcept {
  pool_core* pool = pool_of_this_worker();
  baton* in_use = pool != nullptr ? spares_of(*pool).baton_in_use() : nullptr;
  if (in_use == nullptr) return;
  baton::next_in_line self(*in_use);
  blocked_wait wait{.subject = &self};
  if (!in_use->take_or_queue(self)) wait_registry::of_process().block(wait, never);
}

bool may_run_named_tasks() noexcept {
  return this_task_context().pool != nullptr || caller_run::encloses_this_thread();
}

bool try_run_named(task_record& record) noexcept {
  return may_run_named_tasks() && nested_run::fits() && run_named(record, false);
}

blocked_call::blocked_call(time_point real_deadline) noexcept
    : wait_{.deadline = real_deadline},
      is_outermost_(thread_status::own() != nullptr && thread_status::own()->wait == nullptr) {
  if (!is_outermost_) return;
  if (real_deadline == never) give_up_run_right();
  wait_registry::of_process().enter(wait_);
}

blocked_call::~blocked_call() {
  if (!is_outermost_) return;
  wait_registry::of_process().leave(wait_);
  if (wait_.deadline == never) take_baton_if_in_use();
}

}  // namespace millrace::detail
