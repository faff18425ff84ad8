// The exceptions of waits that cannot end. Each is a `system_error` with `errc::would_deadlock`.
#pragma once

#include "wait/wait_survey.hpp"

#include <exception>
#include <span>

namespace millrace::detail {

/// `cycle` begins with the wait that is to throw.
std::exception_ptr error_of_cycle(const wait_survey& survey, std::span<const wait_survey::node> cycle);
std::exception_ptr error_of_no_spare(const pool_core& pool, const wait_survey::task_node& needed);

}  // namespace millrace::detail
