#pragma once

#include "stress/soak/ledger.hpp"
#include "stress/soak/plan.hpp"
#include "support/test_pool.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/detail/scheduling.hpp>
#include <millrace/detail/submission.hpp>
#include <millrace/pool_control.hpp>

#include <memory>
#include <source_location>
#include <utility>

namespace millrace::stress {

/// Owns a `scheduled_thread_pool_executor`, and keeps Asio's headers out of the files that use it.
class asio_pool : public pool_control {
 public:
  asio_pool(pool_options options, schedule_options limits);
  ~asio_pool();

  using pool_control::core;
  [[nodiscard]] detail::pool_base& life_cycle() const noexcept;

  template <task_function F>
  void post(F&& handler) const {
    detail::post_handler(core(), task(std::forward<F>(handler), std::source_location()));
  }

  [[nodiscard]] test::tracked_work track_work() const noexcept {
    detail::work_started(core());
    return test::tracked_work(&core());
  }

  [[nodiscard]] bool running_in_this_thread() const noexcept { return detail::runs_on_this_thread(core()); }

  /// Opens the plan's connections, which go on until `end_traffic()` or the end of the pool.
  void start_traffic(const plan& script, ledger& book);
  /// Lets each connection deliver what it has sent, and close. Does not wait.
  void end_traffic();

 private:
  struct parts;
  explicit asio_pool(std::unique_ptr<parts> made);

  std::unique_ptr<parts> parts_;
};

using soak_pool = detail::scheduling<detail::submission<asio_pool>>;

}  // namespace millrace::stress
