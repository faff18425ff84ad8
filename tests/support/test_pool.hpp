#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/detail/scheduling.hpp>
#include <millrace/task.hpp>

#include <memory>
#include <source_location>
#include <utility>

namespace millrace::test {

struct finish_work {
  void operator()(detail::pool_core* pool) const noexcept { detail::work_finished(*pool); }
};

/// Outstanding work, as a tracked executor is. `reset()` ends it.
using tracked_work = std::unique_ptr<detail::pool_core, finish_work>;

/// A whole pool without Asio, with what `get_executor()` would offer.
class test_pool : public detail::task_pool {
 public:
  using detail::task_pool::core;
  using detail::task_pool::task_pool;

  template <task_function F>
  void post(F&& handler) const {
    detail::post_handler(core(), task(std::forward<F>(handler), std::source_location()));
  }

  [[nodiscard]] tracked_work track_work() const noexcept {
    detail::work_started(core());
    return tracked_work(&core());
  }

  [[nodiscard]] bool running_in_this_thread() const noexcept { return detail::runs_on_this_thread(core()); }
};

using scheduled_test_pool = detail::scheduling<test_pool>;

}  // namespace millrace::test
