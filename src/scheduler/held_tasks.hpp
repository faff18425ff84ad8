#pragma once

#include "policy/holding.hpp"
#include "queues/fair_queue.hpp"
#include "scheduler/limit_table.hpp"
#include "tasks/task_turn.hpp"

#include <millrace/stats.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace millrace::detail {

enum class recall_verdict : std::uint8_t { recall, waits_for_room, waits_for_its_key };

/// Owns a pool's keys and tenants, and the tasks that are admitted but may not run yet. Not thread-safe.
///
/// A turn is bound to its limits, and then either ends or enters. One that enters passes each limit that has
/// a free turn, and is held in the line of the first that has none. Past the last, it is released.
class held_tasks {
 public:
  /// `fair` is null unless that is the pool's queue. Tenants have no limits otherwise.
  held_tasks(std::size_t max_per_key, fair_queue* fair);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// Null if none is held.
  [[nodiscard]] task_turn* oldest() const noexcept { return held_.front(); }
  /// The released turns that will end without any I/O.
  [[nodiscard]] std::size_t released_functions() const noexcept { return released_functions_; }

  /// Finds or makes the limits that `turn` asks for, unless it has them. After an exception it has none.
  void bind(task_turn& turn);
  [[nodiscard]] limit_views view_for(const task_turn& turn) const noexcept;
  /// The first limit that has no free turn, or `no_limit`.
  [[nodiscard]] static std::size_t first_without_turn(const task_turn& turn) noexcept;
  [[nodiscard]] static bool follows_producer_of_key(const task_turn& turn) noexcept;

  /// For a turn that is bound, or a producer. `arrival` is kept if it is held. True if it is released.
  bool enter(task_turn& turn, std::uint64_t arrival) noexcept;
  /// The task of a held turn has been made. It is released if its turn has come meanwhile.
  void fill(task_turn& turn, task_record& record, bool may_release, turn_chain& released) noexcept;
  /// Lets `turn` pass its tenant's limit on the turn of a task that waits for it. If it is held, it is held
  /// there, and is now released.
  void lend_tenants_turn(task_turn& lender, task_turn& turn) noexcept;
  /// Does nothing unless it is held.
  static void mark_needed(task_turn& turn) noexcept;
  /// For a turn that has been released.
  [[nodiscard]] static bool is_ahead_of_needed(const task_turn& turn) noexcept;
  /// Ends the turn at its tenant's limit alone. `ran` is as for fair_queue::settle().
  void leave_tenant(task_turn& turn, std::chrono::nanoseconds ran, bool may_release,
                    turn_chain& released) noexcept;
  /// Unbinds it, at any stage. Its turns go to the next in line if `may_release`.
  void end(task_turn& turn, std::chrono::nanoseconds ran, bool may_release, turn_chain& released) noexcept;

  // Producers that wait for room.

  /// For a turn that is bound.
  static void add_producer(task_turn& turn, std::uint64_t ticket) noexcept;
  void set_aside(task_turn& turn, std::size_t kind) noexcept;
  /// The first producer of some limit, if `judge` recalls it. Looks at the limits that have changed, and only
  /// with `has_room` at those that lacked it, so that the rest cost nothing.
  task_turn* next_to_recall(bool has_room,
                            std::invocable<const task_turn&, const run_limit&> auto judge) noexcept {
    while (run_limit* limit = changed_.front()) {
      const recall_verdict verdict = judge(*limit->set_aside.front(), *limit);
      if (verdict == recall_verdict::recall) return limit->set_aside.front();
      limit->among_refusing.unlink();
      if (verdict == recall_verdict::waits_for_room) lacking_room_.push_back(limit->among_refusing, *limit);
    }
    const auto recalls = [&judge](const run_limit& limit) {
      return judge(*limit.set_aside.front(), limit) == recall_verdict::recall;
    };
    const run_limit* found = has_room ? lacking_room_.find(recalls) : nullptr;
    return found != nullptr ? found->set_aside.front() : nullptr;
  }
  /// Whether the first producer of some limit that may yet be recalled is `wanted`.
  [[nodiscard]] bool has_set_aside(std::predicate<const task_turn&> auto wanted) const noexcept {
    const auto first_is = [&wanted](const run_limit& limit) { return wanted(*limit.set_aside.front()); };
    return changed_.find(first_is) != nullptr || lacking_room_.find(first_is) != nullptr;
  }
  void stop_setting_aside(task_turn& turn) noexcept;
  /// One of its tasks or producers has moved on. `limit` may be null.
  void note_change(run_limit* limit) noexcept;

  // Eviction. Each is null if no such task waits.

  [[nodiscard]] const task_turn* oldest_waiting() const noexcept;
  [[nodiscard]] static record_ptr<> oldest_of_key(const run_limit& key) noexcept;
  /// A null `tenant` stands for the one that holds most. Without `or_queued`, only held tasks count.
  [[nodiscard]] record_ptr<> oldest_of_tenant(const run_limit* tenant, bool or_queued) const noexcept;

  [[nodiscard]] std::vector<tenant_stats> tenants() const;

 private:
  struct tenant_limit : named_limit {
    tenant_account account;
    bool has_weight = false;  // It is then kept while it has no task.
  };

  tenant_limit& find_tenant(const std::string& name);
  void unbind(task_turn& turn, std::size_t kind) noexcept;
  void stop_waiting(task_turn& turn) noexcept;
  static bool advance(task_turn& turn) noexcept;
  static bool end_loans(task_turn& turn) noexcept;
  void stop_holding(task_turn& turn) noexcept;
  void release(task_turn& turn) noexcept;
  void leave(task_turn& turn, std::size_t kind, bool may_release, turn_chain& released) noexcept;

  const std::size_t max_per_key_;
  fair_queue* const fair_;
  limit_table<named_limit> keys_;
  limit_table<tenant_limit> tenants_;
  linked_list<task_turn> held_;
  linked_list<run_limit> changed_, lacking_room_;  // Of those that have set a producer aside.
  std::size_t size_ = 0;
  std::size_t released_functions_ = 0;
};

}  // namespace millrace::detail
