#pragma once

// What a periodic task does around each run.

#include "runtime/pool_core.hpp"

#include <chrono>
#include <exception>

namespace millrace::detail {

/// Throws `std::invalid_argument`, naming `argument`, unless `length` is positive.
std::chrono::nanoseconds positive_length(any_duration length, const char* argument);

/// Before the run that was due at `due`.
void plan_next_run(const pool_core& pool, task_record& record, time_point due) noexcept;
/// Schedules the next run or ends the series.
void end_run(pool_core& pool, task_record& record, std::exception_ptr error) noexcept;

}  // namespace millrace::detail
