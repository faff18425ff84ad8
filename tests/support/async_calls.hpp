#pragma once

// The calls that the Asio layer makes into the core, without Asio.

#include "support/journal.hpp"
#include "support/test_pool.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_access.hpp>

#include <boost/system/error_code.hpp>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <utility>

namespace millrace::test {

/// Keeps all that it is told, so that a second delivery shows.
class recording_callback final : public detail::completion_callback,
                                 public journal<boost::system::error_code> {
 public:
  void deliver(boost::system::error_code outcome) override { add(outcome); }

  /// Waits for the one outcome.
  [[nodiscard]] boost::system::error_code outcome() const {
    if (!await_size(1) || size() != 1) throw std::runtime_error("the callback was not told exactly once");
    return entries().front();
  }
};

/// As `async_execute(work, token)`.
inline std::shared_ptr<recording_callback> execute_when_room(test_pool& pool, task work) {
  auto admitted = std::make_shared<recording_callback>();
  detail::submit_when_room(pool.core(), std::move(work), admitted);
  return admitted;
}

/// As `submit(options, function, token)`, with a future in place of the token.
template <task_function F>
future<task_result_t<F>> submit_for_token(test_pool& pool, F function, task_options options = {}) {
  using result = task_result_t<F>;
  task work = detail::with_options(
      detail::make_recorded_task<result>(std::move(function), std::source_location::current()),
      std::move(options));
  future<result> outcome = detail::make_future<result>(work);
  detail::submit_task(pool.core(), std::move(work), detail::submit_mode::token);
  return outcome;
}

}  // namespace millrace::test
