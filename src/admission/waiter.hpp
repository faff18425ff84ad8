#pragma once

#include "time/alarm_id.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/task.hpp>

#include <memory>

namespace millrace::detail {

/// A task whose producer waits for room. Its record's `position`, if it has one, is its ticket.
struct waiter {
  task work;
  std::shared_ptr<notice> admitted;  ///< Null if the record alone tells the outcome.
  alarm_id patience;                 ///< For `rejection::wait(timeout)`.
};

}  // namespace millrace::detail
