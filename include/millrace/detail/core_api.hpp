#pragma once

// What the templates call in the compiled core. Only erased tasks cross this line.

#include <millrace/duration.hpp>
#include <millrace/errors.hpp>
#include <millrace/periodic.hpp>
#include <millrace/task.hpp>

#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <span>

namespace millrace::detail {

using boost::system::error_code;

/// What the rejection policy may do to the submitter.
enum class submit_mode {
  blocking,  ///< Anything: throw, block, or run the task in it.
  posting,   ///< Throw, but neither block nor run the task.
  token      ///< Nothing. Every failure goes to the task's record.
};

/// Told once how a wait ended. Must not run a handler inline.
class notice {
 public:
  virtual ~notice() = default;
  virtual void deliver(error_code outcome) = 0;
  /// Offered before deliver(), if an exception ended the wait. True if it will reach the waiting thread.
  virtual bool take_exception(const std::exception_ptr& /*error*/) noexcept { return false; }

  std::uint64_t ticket = 0;  ///< Its place in a waiting room. Guarded by that pool's lock.
};

/// Makes a task only once it has a place.
struct task_maker {
  task (*make)(void* context);
  void* context;
  bool is_coroutine;
  bool has_deadline;
};

/// A delay, or a time by the pool's clock.
struct due_time {
  std::chrono::nanoseconds length;
  bool since_epoch;
};

enum class cadence { fixed_rate, fixed_delay };

// Tasks.
/// From `cancel_at`, in real time, a policy that would hold up the caller cancels the task instead.
void submit_task(pool_core& pool, task&& work, submit_mode mode, time_point cancel_at = never);
/// Leaves `work` with the caller on failure.
error_code try_submit_task(pool_core& pool, task& work);
error_code try_submit_task(pool_core& pool, task_maker maker);
void submit_when_room(pool_core& pool, task work, const std::shared_ptr<notice>& admitted);
void stop_waiting_for_room(pool_core& pool, const notice& admitted) noexcept;
void schedule_task(pool_core& pool, task work, due_time due, submit_mode mode);
periodic schedule_series(pool_core& pool, task work, any_duration first, any_duration period, cadence kind,
                         periodic_options options);

/// Waits until one of `records` succeeds and returns its index; if all fail, the last index. A worker runs
/// them itself. Throws `timed_out` at the deadline.
std::size_t wait_for_success(std::span<task_record* const> records, time_point real_deadline);

// Handlers.
void* owner_of(const pool_core& pool) noexcept;
void post_handler(pool_core& pool, task&& handler);
bool runs_on_this_thread(const pool_core& pool) noexcept;
bool may_run_inline(const pool_core& pool) noexcept;
void work_started(pool_core& pool) noexcept;
void work_finished(pool_core& pool) noexcept;

// Coroutine tasks. The first three are called from task_record::invoke().
/// The pool that is running `record`, or null if somebody called the task.
pool_core* coroutine_host(task_record& record) noexcept;
std::stop_token enclosing_pool_stop_token() noexcept;
/// The task now ends with coroutine_ended(), not when invoke() returns.
void coroutine_started(task_record& record);
void coroutine_ended(task_record& record, std::exception_ptr error, bool on_worker);
std::exception_ptr aborted_error() noexcept;

// Life cycle.
std::weak_ptr<pool_core> weak_reference(pool_core& pool) noexcept;
void shutdown_and_notify(pool_core& pool, std::chrono::nanoseconds grace,
                         const std::shared_ptr<notice>& terminated);

}  // namespace millrace::detail
