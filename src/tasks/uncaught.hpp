#pragma once

#include <exception>
#include <string_view>

namespace millrace::detail {

/// Writes one line to stderr, which names the worker or, on any other thread, the pool.
void log_uncaught(const std::exception_ptr& error, std::string_view pool_name) noexcept;

/// For a misuse that leaves no safe way on.
[[noreturn]] void abort_with(const char* cause) noexcept;

/// For a `catch (...)` around user code, which also catches the end of a thread. That cannot be stopped, and
/// the pool cannot go on without the thread, so it aborts.
std::exception_ptr caught_exception() noexcept;

}  // namespace millrace::detail
