// The one way in which the library's calls block. docs/reference/tasks.md states the rule.
#pragma once

#include "wait/blocked_wait.hpp"

#include <concepts>
#include <exception>
#include <utility>

namespace millrace::detail {

/// Blocks until `subject` is over or its deadline has passed, running the tasks that it names when they can
/// run. Returns the `would_deadlock` that the caller should throw, if any.
[[nodiscard]] std::exception_ptr wait_for(wait_subject& subject) noexcept;

/// Whether a wait on this thread may run the tasks that it waits for.
bool may_run_named_tasks() noexcept;
/// Tries once to run `record` here: the fast path for the usual wait, whose task is still in the queue.
bool try_run_named(task_record& record) noexcept;

/// Waits for the `baton` of this worker's pool, if that has one in use and this thread does not hold it.
void take_baton_if_in_use() noexcept;

/// Registers a call that blocks on a condition variable, and so has no subject.
class blocked_call {
 public:
  explicit blocked_call(time_point real_deadline) noexcept;
  blocked_call(const blocked_call&) = delete;
  blocked_call& operator=(const blocked_call&) = delete;
  ~blocked_call();

 private:
  blocked_wait wait_;
  const bool is_outermost_;  // False if this is one step of an enclosing blocked call.
};

/// guarded_scheduler::wait_until(), registered as a `blocked_call`.
bool block_until(pool_core& pool, awaited_change change, time_point real_deadline,
                 std::predicate<const scheduler&> auto done) {
  const blocking_scope blocked(blocked_in::library);
  const blocked_call registered(real_deadline);
  return pool.guarded().wait_until(change, real_deadline, std::move(done));
}

}  // namespace millrace::detail
