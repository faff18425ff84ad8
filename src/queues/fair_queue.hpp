#pragma once

#include "metrics/counter.hpp"
#include "queues/place_count.hpp"
#include "queues/run_queue.hpp"
#include "tasks/task_turn.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace millrace::detail {

/// What is reported of one tenant that has a weight, or of all the others.
struct tenant_totals {
  counter rejected;
  counter completed;  ///< Written under the queue's lock, as is the next.
  reported<double> nanoseconds;
};

/// One tenant's part of a `fair_queue`, guarded by that queue's lock. It outlives the tenant's tasks.
struct tenant_account {
  static constexpr std::size_t no_index = SIZE_MAX;

  double weight = 1;
  tenant_totals* totals = nullptr;

  linked_list<task_turn> tasks;
  double virtual_time = 0;
  double estimate = 0;
  std::size_t heap_index = no_index;  ///< Only a tenant with tasks is in the heap.
  bool was_idle = true;
};

/// The queue of `queues::fair()`: a line for each tenant, and a heap of tenants by virtual time. Every task
/// has a record whose turn names its account. A record's `position` is non-zero while it is in a line.
class fair_queue final : public run_queue {
 public:
  explicit fair_queue(fair_options options);

  fair_queue* as_fair() noexcept override { return this; }

  [[nodiscard]] const fair_options& options() const noexcept { return options_; }
  [[nodiscard]] tenant_totals& totals_of(const std::string& tenant) noexcept;

  /// Corrects the estimate that `turn` was charged. `ran` is negative if it never started on a worker.
  void settle(task_turn& turn, std::chrono::nanoseconds ran, bool tenant_is_idle) noexcept;
  /// Null if the tenant has no task here.
  record_ptr<> oldest_of(const tenant_account& account) noexcept;

  bool try_push(task& work) override;
  bool try_reserve(std::ptrdiff_t allowance) noexcept override { return places_.try_take(allowance); }
  void force_reserve() noexcept override { places_.force_take(); }
  void commit(task& work) override;
  void unreserve() noexcept override { places_.give_back(); }
  bool try_pop(task& out) noexcept override;
  /// Never succeeds: only `held_tasks` knows which tenant holds most.
  bool evict(task& /*out*/) noexcept override { return false; }
  bool withdraw(task_record& record) noexcept override;

  [[nodiscard]] std::size_t size() const noexcept override { return places_.size(); }
  std::size_t synced_size() noexcept override { return places_.synced_size(); }
  [[nodiscard]] std::uint64_t pushed() const noexcept override { return pushed_.get(); }
  void set_limit(std::size_t limit) noexcept override { places_.set_limit(limit); }
  void close() noexcept override { places_.close(); }
  void purge() noexcept override { trim(); }
  void trim() noexcept override;
  void visit_oldest(const std::function<void(const task&)>& visit) override;

 private:
  struct heap_entry {
    double virtual_time;
    std::uint64_t first_task;  // Of two tenants that are level, the one with the older task goes first.
    tenant_account* account;

    [[nodiscard]] bool before(const heap_entry& other) const noexcept {
      return virtual_time != other.virtual_time ? virtual_time < other.virtual_time
                                                : first_task < other.first_task;
    }
  };

  // These need the lock.
  void catch_up(tenant_account& account) noexcept;
  void reorder(tenant_account& account) noexcept;
  void sift(std::size_t hole, heap_entry entry) noexcept;
  void place(std::size_t index, const heap_entry& entry) noexcept;

  const fair_options options_;
  std::map<std::string, tenant_totals> named_;  // Its keys never change.
  tenant_totals others_;

  place_count places_;
  spin_lock guard_;  // Guards all below.
  counter pushed_;
  std::vector<heap_entry> heap_;
  double present_ = 0;  // The virtual time at which the last task started.
  double estimate_ = 0;
};

}  // namespace millrace::detail
