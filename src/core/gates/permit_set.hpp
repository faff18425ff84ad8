#pragma once

#include "core/gates/gate.hpp"

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>

namespace millrace::detail {

class run_queue;
class task_owner;

enum class permit_stage : std::uint8_t {
  outside,   ///< No permit is bound.
  producer,  ///< Its submitter waits for room. All are pending.
  held,      ///< It has a place, and waits in the line of its first pending permit.
  runnable   ///< It has them all, and is in the queue, on its way there, or running.
};

/// The permits that one task needs, one from each gate that applies. This class has the steps that take only
/// the gates' own locks, and `held_tasks` has the rest.
class permit_set : public recycled {
 public:
  permit_set() noexcept {}  // NOLINT(modernize-use-equals-default): `new` would zero it first.

  /// Adds the permit of `source` to `permits`, which may be null, if the gate applies.
  static void add(std::unique_ptr<permit_set>& permits, gate& source, const task_traits& task);

  /// The first that is `wanted`, or null.
  permit* find(std::predicate<permit&> auto wanted) const {
    permit* at = first_.get();
    while (at != nullptr && !wanted(*at)) at = at->next.get();
    return at;
  }
  void for_each(std::invocable<permit&> auto visit) const {
    for (permit* at = first_.get(); at != nullptr; at = at->next.get()) visit(*at);
  }
  [[nodiscard]] permit* first() const noexcept { return first_.get(); }
  /// Null if it may run.
  [[nodiscard]] permit* first_lacking() const noexcept {
    return find([](const permit& claim) { return !claim.is_acquired && claim.lender == nullptr; });
  }

  /// Acquires every permit and reserves a place in `queue`, if that is plainly allowed. Otherwise it does
  /// nothing.
  bool try_acquire(run_queue& queue, std::size_t queue_limit);
  /// Releases permits while nobody else waits for them, last first. Returns true if none is left.
  bool try_release(bool only_workers) noexcept;

  /// The task is about to run. Returns true if a limit has one task fewer waiting.
  bool leave_queue() noexcept;

  [[nodiscard]] permit_stage stage() const noexcept { return stage_.load(std::memory_order_relaxed); }
  /// Only under the lock of `held_tasks` does it become or stop being `producer` or `held`.
  void set_stage(permit_stage next) noexcept { stage_.store(next, std::memory_order_relaxed); }
  /// Null while the task is still being submitted.
  [[nodiscard]] task_record* record() const noexcept { return record_.load(acquire); }
  void set_record(task_record* owner) noexcept { record_.store(owner, release); }
  /// Null unless the task has a record() and has not started or ended.
  [[nodiscard]] record_ptr record_if_waiting() const noexcept;

  bool counts_workers = false;  ///< One of its gates does.

  // These belong to the thread that runs the task.
  task_owner* caller_runs_for = nullptr;  ///< While its submitter runs it, if others may be held behind it.
  time_point started = never;             ///< On a worker, if it `counts_workers`.
  std::optional<std::chrono::nanoseconds> ran;

  // Guarded by the lock of `held_tasks`, and then left to the thread that has made the task runnable.
  bool is_ahead_of_needed = false;  ///< A blocked wait needs a task that waits for one of its permits.
  list_hook in_order;  ///< Among the held tasks, and then among those that one thread has made runnable.
  /// A producer's ticket. Once held, the number of tasks that the queue had been given before.
  std::uint64_t arrival = 0;
  bool is_needed = false;  ///< It counts in the `needed_in_line` of the limit at which it is held.

 private:
  std::unique_ptr<permit> first_;
  atomic<task_record*> record_{nullptr};
  std::atomic<permit_stage> stage_{permit_stage::outside};  // It orders nothing.
};

using permit_set_list = intrusive_list<permit_set, &permit_set::in_order>;

// Steps for one permit, under the `guard` of its limit.

void mark_acquired(permit& claim) noexcept;
void count_as_queued(permit& claim) noexcept;
/// May destroy the limit.
void unbind(permit& claim) noexcept;

}  // namespace millrace::detail
