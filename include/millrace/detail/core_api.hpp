#pragma once

// What the templates call in the compiled core. Only erased tasks cross this line.

#include <millrace/detail/inline_call.hpp>
#include <millrace/detail/strand_api.hpp>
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

namespace millrace::detail {

using boost::system::error_code;

class gate;
class pool_core;

/// What the rejection policy may do to the submitter.
enum class submit_mode {
  blocking,  ///< `execute()` and `submit()`. Anything: throw, block, or run the task in the submitter.
  posting,   ///< `asio::post` to a bounded executor. Throw, but neither block nor run the task.
  batch,  ///< `async_invoke_all` and `_any`. Throw; the task waits for room in place of blocking or running.
  token   ///< `submit()` with a completion token. Nothing: every failure goes to the task's record.
};

/// Told once how a wait ended. Must not run a handler inline.
class completion_callback {
 public:
  virtual ~completion_callback() = default;
  virtual void deliver(error_code outcome) = 0;
  /// Offered before deliver(), if an exception ended the wait. True if it will reach the waiting thread.
  virtual bool take_exception(const std::exception_ptr& /*error*/) noexcept { return false; }

  std::uint64_t ticket = 0;  ///< Its place among the waiting producers. Guarded by that pool's lock.
};

/// Makes a task only once it has a place.
struct task_maker {
  task (*make)(void* context);
  void* context;
  bool is_resumable;
  task_options* options = nullptr;  ///< Those that `make` will move into the task.
  // What the hooks of the task will answer.
  gate* own_gate = nullptr;
  bool outlasts_shutdown = false;
};

/// A delay, a time by the pool's clock, or a wall time.
struct due_time {
  std::chrono::nanoseconds length;
  bool since_epoch;
  bool on_wall_clock = false;
};

enum class cadence { fixed_rate, fixed_delay, by_trigger };

// Tasks.
/// From `cancel_at`, in real time, a policy that would hold up the caller cancels the task instead.
void submit_task(pool_core& pool, task&& work, submit_mode mode, time_point cancel_at = never);
/// Leaves `work` with the caller on failure.
error_code try_submit_task(pool_core& pool, task& work);
error_code try_submit_task(pool_core& pool, task_maker maker);
void submit_when_room(pool_core& pool, task work, const std::shared_ptr<completion_callback>& admitted);
void stop_waiting_for_room(pool_core& pool, const completion_callback& admitted) noexcept;
/// Throws `std::invalid_argument` for an option that a scheduled task cannot have.
void check_schedulable(const task_options& options);
void schedule_task(pool_core& pool, task work, due_time due, submit_mode mode);
periodic schedule_periodic(pool_core& pool, task work, any_duration first, any_duration period, cadence kind,
                           periodic_options options);
periodic schedule_by_trigger(pool_core& pool, task work, trigger next_time, periodic_options options);

// Completions that have no executor.
namespace os {
struct inherited_attributes;
}
using expected_completion = std::shared_ptr<const os::inherited_attributes>;

/// Runs it on the completion thread of `home` or else of `sender`; without either, on one for the process.
void post_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender, task completion);
/// For one that runs on the timer thread. That pool's destructor waits for as long as the result lives, which
/// points to the attributes of its workers or, without a pool, of this thread.
expected_completion expect_completion(const std::weak_ptr<pool_core>& home, const task_owner* sender);
/// Gives a thread of the process the signal mask and floating-point environment for a callback.
void begin_callback(const expected_completion& expected) noexcept;
/// Gives it back its own.
void end_callback() noexcept;
/// Runs `body` on a detached thread that inherits from the main thread. Throws `std::system_error`.
void start_process_timer(task body);
/// Whether a thread that this one starts may keep a priority below the main thread's.
bool has_lowered_priority() noexcept;
/// For an exception that no pool can be told of.
void log_uncaught_completion(const std::exception_ptr& error) noexcept;

// Handlers.
void* owner_of(const pool_core& pool) noexcept;
void post_handler(pool_core& pool, task&& handler);
bool runs_on_this_thread(const pool_core& pool) noexcept;
/// The same, unless the pool has stopped.
bool can_run_handlers_here(const pool_core& pool) noexcept;
/// Whether a dispatch may be a plain call.
bool may_run_inline(const pool_core& pool) noexcept;
/// Makes that call, outside of whatever task this thread is running.
void call_as_handler(inline_call handler);
/// Posts `work`, which has a record, and returns or throws as it does. Throws `errc::shut_down` if the pool
/// stops before it has started.
void run_as_handler(pool_core& pool, task work);
void work_started(pool_core& pool) noexcept;
void work_finished(pool_core& pool) noexcept;

// Coroutine tasks.

/// For the constructor of a record. The next three are called from task_record::invoke().
void make_coroutine_task(task_record& record);
/// The pool that is running `record`, or null if somebody called the task.
pool_core* coroutine_host(task_record& record) noexcept;
std::stop_token enclosing_pool_stop_token() noexcept;
/// The task now ends with coroutine_ended(), not when invoke() returns.
void coroutine_started(task_record& record, const strand_ptr& strand);
void coroutine_ended(task_record& record, std::exception_ptr error, bool on_worker);
/// If this is inside a coroutine task, a wait that needs that one now needs `awaited`.
void note_awaited(task_record& awaited, await_role role) noexcept;
/// The same if it awaits only that the task is admitted, which matters to `max_coroutines`.
void note_awaited_admission(const task& work) noexcept;
std::exception_ptr aborted_error() noexcept;
/// Whether `error`, which may be null, is a `system_error` with `operation_aborted`.
bool is_aborted(const std::exception_ptr& error) noexcept;

// Life cycle.
std::weak_ptr<pool_core> weak_reference(pool_core& pool) noexcept;
void shutdown_and_notify(pool_core& pool, std::chrono::nanoseconds grace,
                         const std::shared_ptr<completion_callback>& terminated);

}  // namespace millrace::detail
