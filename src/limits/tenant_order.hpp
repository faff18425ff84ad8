#pragma once

#include "base/counter.hpp"
#include "limits/limit_table.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace millrace::detail {

/// A task's claim on its tenant, and its entry in a `tenant_order`.
struct tenant_permit final : permit {
  tenant_permit(gate& from, hashed_name given) noexcept : permit(from), tenant(given) {}

  const hashed_name tenant;
  task_record* record = nullptr;  ///< While it is in the order, which then owns a reference.
  list_hook in_account;
  std::uint64_t arrival = 0;
  double charged = 0;  ///< The estimate of its cost, from when it starts until settle().
};

/// One tenant's part of a `tenant_order`. It outlives the tenant's tasks.
struct tenant_account {
  double weight = 1;
  intrusive_list<tenant_permit, &tenant_permit::in_account> tasks;
  double virtual_time = 0;
  double estimate = 0;
  std::size_t heap_index = 0;  ///< Only a tenant with tasks is in the heap.
  bool was_idle = true;
};

/// Which task runs next under `queues::fair()`: a line for each tenant, and a heap of tenants by virtual
/// time. Not thread-safe.
class tenant_order {
 public:
  /// After an exception nothing has changed.
  void push(tenant_account& account, tenant_permit& task);
  /// Null if there is none.
  tenant_permit* pop() noexcept;
  void remove(tenant_account& account, tenant_permit& task) noexcept;
  /// Replaces the estimate that `task` was charged. `ran` is empty if it never started on a worker.
  void settle(tenant_account& account, tenant_permit& task, std::optional<std::chrono::nanoseconds> ran,
              bool tenant_is_idle) noexcept;

  /// The task that has waited longest, of the tenants that are next to run. Null if there is none.
  [[nodiscard]] const tenant_permit* oldest() const noexcept;
  /// Tasks ever pushed. Any thread may read it.
  [[nodiscard]] std::uint64_t pushed() const noexcept { return pushed_.get(); }
  /// Frees the memory that a burst left behind.
  void trim() noexcept;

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

  void catch_up(tenant_account& account) noexcept;
  void reorder(tenant_account& account) noexcept;
  void sift(std::size_t hole, heap_entry entry) noexcept;
  void place(std::size_t index, const heap_entry& entry) noexcept;

  counter pushed_;
  std::vector<heap_entry> heap_;
  double present_ = 0;  // The virtual time at which the last task started.
  double estimate_ = 0;
};

}  // namespace millrace::detail
