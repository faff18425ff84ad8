#pragma once

#include "wait/spare_policy.hpp"
#include "wait/wait_survey.hpp"

#include <memory>
#include <vector>

namespace millrace::detail {

/// One examination of blocked waits. It lends permits, ends a deadlock or calls a spare, in that order of
/// preference. Destroy it outside the registry's lock.
class review {
 public:
  /// Needs the registry's lock. Returns when to review again even if nothing announces a change. See
  /// wait_survey::take() for `pool`. `lacks_threads` is null, or a pool whose thread factory has just failed.
  time_point decide(blocked_waits& waits, pool_core* pool, const pool_core* lacks_threads) noexcept;
  /// The earliest time for the next review, given what this one cost.
  [[nodiscard]] time_point pause_until() noexcept;

  [[nodiscard]] bool has_actions() const noexcept {
    return !loans_.empty() || new_spare_ != nullptr || !survey_.overlooked().empty();
  }
  /// Call outside the lock, since it may run user code. Returns the pool that must start a spare, if any.
  std::shared_ptr<task_owner> act() noexcept;

 private:
  using node = wait_survey::node;

  struct loan {
    const wait_survey::task_node* borrower;
    const task_record* lender;
  };

  void lend_permits();
  bool end_a_deadlock();
  void call_spares();
  bool call_spare_if_needed(const wait_survey::pool_node& pool, bool stuck);
  spare_view view_of_threads(const thread_census& threads, std::vector<node>& own_waits) const;
  void nest_a_handler(const thread_census& threads);
  void give_up_for_want_of_a_spare(const pool_core& pool,
                                   const std::vector<const wait_survey::task_node*>& needed);

  wait_survey survey_;
  std::vector<loan> loans_;
  spare_orders orders_;
  std::shared_ptr<task_owner> new_spare_;
  const pool_core* lacks_threads_ = nullptr;
  time_point began_{};
  time_point look_again_ = never;
};

}  // namespace millrace::detail
