#pragma once

#include "policy/spares.hpp"
#include "wait/wait_survey.hpp"

#include <chrono>
#include <vector>

namespace millrace::detail {

/// One look at blocked waits. It lends tenants' turns, ends a deadlock or calls a spare, in that order.
/// Destroy it outside the registry's lock.
class review {
 public:
  /// Under the registry's lock. Returns when to look again even if nothing announces a change. See
  /// wait_survey::take() for `pool`. `lacks_threads` is null, or a pool whose thread factory has just failed.
  time_point decide(const linked_list<blocked_wait>& waits, wait_host* pool,
                    const wait_host* lacks_threads) noexcept;
  /// When the next such review may begin, for this one's cost.
  [[nodiscard]] time_point pause_until() noexcept;

  [[nodiscard]] bool has_actions() const noexcept {
    return !loans_.empty() || new_spare_ != nullptr || !survey_.overlooked().empty();
  }
  /// Outside the lock, since it may run user code. Returns the pool that is to start_spare(), if any.
  std::shared_ptr<task_owner> act() noexcept;

 private:
  using node = wait_survey::node;

  struct loan {
    const wait_survey::task_node* borrower;
    const task_record* lender;
  };

  void lend_turns();
  bool end_a_deadlock();
  void call_spares();
  bool staff(const wait_survey::pool_node& pool, bool stuck);
  spare_view view_of_threads(const staffing& threads, std::vector<node>& own_waits) const;
  void nest_a_handler(const staffing& threads);
  void give_up_for_want_of_a_spare(const wait_host& pool,
                                   const std::vector<const wait_survey::task_node*>& needed);

  wait_survey survey_;
  std::vector<loan> loans_;
  spare_orders orders_;
  std::shared_ptr<task_owner> new_spare_;
  const wait_host* lacks_threads_ = nullptr;
  time_point began_{};
  time_point look_again_ = never;
};

}  // namespace millrace::detail
