#pragma once

#include <millrace/detail/asio/locals_executor.hpp>
#include <millrace/detail/local_values.hpp>

#include <boost/asio/execution/executor.hpp>
#include <utility>

namespace millrace {

/// An executor that runs on `executor` and has task-locals of its own, which begin as the caller's. Copies
/// share them, so call this once for each coroutine. Any thread may call it.
template <class Executor>
  requires boost::asio::execution::is_executor<Executor>::value
[[nodiscard]] detail::locals_executor<Executor> with_task_locals(Executor executor) {
  return {std::move(executor), new detail::local_store(detail::current_locals()), nullptr};
}

}  // namespace millrace
