#pragma once

#include <millrace/duration.hpp>

#include <stop_token>

namespace millrace::this_task {

/// Signalled when the task that runs on this thread is cancelled or times out, or its pool is stopped.
/// Outside a task, a token that is never signalled.
std::stop_token stop_token();

/// Sleeps by the pool's clock. False if a stop request cut it short.
bool sleep_for(any_duration length);

}  // namespace millrace::this_task
