#pragma once

// The errors that stand for a task's drop_reason.

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_record.hpp>
#include <millrace/errors.hpp>

#include <boost/system/error_code.hpp>

#include <exception>
#include <source_location>
#include <string_view>

namespace millrace::detail {

boost::system::error_code code_of(drop_reason reason) noexcept;

/// A `rejected_execution` or, for a cancellation or timeout, a plain `system_error`. `pool` may be null.
std::exception_ptr error_of(drop_reason reason, const pool_description& pool) noexcept;
std::exception_ptr error_of(boost::system::error_code code, const pool_description& pool) noexcept;
/// A `system_error` whose text names the pool, the task and its limit.
std::exception_ptr error_of_timeout(const pool_description& pool, const task_options& options,
                                    std::source_location origin) noexcept;

/// A `system_error` with `errc::would_deadlock`, and exactly that text.
std::exception_ptr deadlock_error(std::string_view text) noexcept;
/// Whether `error`, which may be null, is_aborted() or is the timeout of a task or of its supervisor. These
/// are what a task that was asked to stop is expected to throw.
bool is_cancellation(const std::exception_ptr& error) noexcept;

}  // namespace millrace::detail
