#pragma once

#include <millrace/detail/task_record.hpp>

#include <stop_token>

namespace millrace::detail {

/// Until `record` has its outcome, a request through `token` cancels it. That may happen before this returns.
void cancel_on_request(task_record& record, const std::stop_token& token);

}  // namespace millrace::detail
