#pragma once

// Where the error of a task goes when it has no future: see task_hook::supervises().

#include "core/task/identity.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/uncaught.hpp"

#include <exception>

namespace millrace::detail {

/// Returns null if the task has no supervisor.
inline task_hook* supervisor_of(const task_record& record) noexcept {
  return find_hook(record, [](const task_hook& hook) { return hook.supervises(); });
}

/// Returns null if `error` only says that the task has obeyed a stop request, and nobody needs to learn that
/// from it. A future does. So does a supervisor, unless it hears of a timeout instead, or the submitter made
/// the request.
inline std::exception_ptr unless_plain_cancellation(task_record& record, std::exception_ptr error) noexcept {
  if (!error || record.has_future || !record.stop_requested() || !is_cancellation(error)) return error;
  const bool is_news = supervisor_of(record) != nullptr && record.reason() != drop_reason::timed_out &&
                       !options_of(&record)->stop.stop_requested();
  return is_news ? error : nullptr;
}

/// To the pool's `on_uncaught` or, if `pool` is null, to stderr.
inline void report_to(const task_owner* pool, const std::exception_ptr& error,
                      const task_identity& source = {}) noexcept {
  pool != nullptr ? pool->report(error, source) : log_uncaught(error, {}, source);
}

/// For a task whose future will reach nobody. `pool` may be null.
inline void report_unheard(task_record& record, const task_owner* pool) noexcept {
  const std::exception_ptr error = record.ready() && !record.dropped() ? record.take_error() : nullptr;
  if (error && !is_cancellation(error)) report_to(pool, error, identity_of(record));
}

/// Gives the exception of a task that has no future to its supervisor. Returns `error` if nobody took it.
inline std::exception_ptr offer_to_supervisor(const task_record& record, std::exception_ptr error) noexcept {
  task_hook* supervisor = error && !record.has_future ? supervisor_of(record) : nullptr;
  if (supervisor == nullptr) return error;
  supervisor->failed(error);
  return nullptr;
}

/// Tells the supervisor of a task that will not run, when the submitter is not told.
inline void report_loss(const task_record& record, drop_reason reason,
                        const pool_description& pool) noexcept {
  task_hook* supervisor = record.has_future ? nullptr : supervisor_of(record);
  if (supervisor != nullptr && reason != drop_reason::cancelled) supervisor->lost(error_of(reason, pool));
}

inline void report_abandonment(const task_record& record, const pool_description& pool) noexcept {
  task_hook* supervisor = record.has_future ? nullptr : supervisor_of(record);
  if (supervisor != nullptr) supervisor->abandoned(error_of(drop_reason::shut_down, pool));
}

}  // namespace millrace::detail
