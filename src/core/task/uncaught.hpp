#pragma once

#include "base/task_identity.hpp"

#include <exception>
#include <string_view>

namespace millrace::detail {

/// Writes one line to stderr, which names the worker or, on any other thread, the pool.
void log_uncaught(const std::exception_ptr& error, std::string_view pool_name,
                  const task_identity& source = {}) noexcept;

/// Logs `cause` and aborts, for a misuse from which there is no safe recovery.
[[noreturn]] void abort_with(const char* cause) noexcept;

/// Use in a `catch (...)` around user code, which also catches the unwinding of a cancelled or exiting
/// thread. The unwinding cannot be stopped and the pool cannot lose the thread, so in that case this aborts.
std::exception_ptr caught_exception() noexcept;

}  // namespace millrace::detail
