#pragma once

#include "wait/blocked_wait.hpp"
#include "wait/wait_graph.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace millrace::detail {

/// The blocked waits of the process and all that they need, as a graph.
///
/// It is taken under the registry's lock, which keeps the blocked threads still. The rest is read piece by
/// piece, and each piece is first marked, so that its next change requests another review. Destroy it outside
/// that lock, since it may hold the last reference to a task's result.
class wait_survey {
 public:
  using node = wait_graph::node;

  /// No thread and no passing of time would let the one end before the other.
  static constexpr wait_graph::relations for_good = 1;
  static constexpr wait_graph::relations needs = 2;
  /// From a task to its pool, and from a pool to the waits of its threads.
  static constexpr wait_graph::relations for_a_thread = 4;

  struct task_node {
    node at;
    record_ptr<> record;
    task_progress progress{};
    task_needs needs{};
    /// The first wait to need it, other than through the wait of another thread.
    blocked_wait* first_needed_by = nullptr;
    /// The first task on the way from there that has not started, if any. Those beyond may be strangers.
    const task_node* first_unstarted = nullptr;

    [[nodiscard]] wait_host* pool() const noexcept { return wait_host::of(progress.pool.get()); }
  };

  struct pool_node {
    node at;
    std::shared_ptr<task_owner> pool;
    staffing threads;
  };

  /// One of the three is set.
  struct meaning {
    blocked_wait* wait = nullptr;
    task_node* task = nullptr;
    pool_node* pool = nullptr;
  };

  void take(const linked_list<blocked_wait>& waits);

  [[nodiscard]] wait_graph& graph() noexcept { return graph_; }
  [[nodiscard]] const meaning& operator[](node at) const noexcept { return meanings_[at]; }
  /// Their nodes come first, oldest first.
  [[nodiscard]] std::size_t wait_count() const noexcept { return wait_count_; }
  [[nodiscard]] const std::deque<task_node>& tasks() const noexcept { return tasks_; }
  [[nodiscard]] const std::deque<pool_node>& pools() const noexcept { return pools_; }
  /// Empty unless it is blocked. `wait` may be null.
  [[nodiscard]] std::optional<node> node_of(const blocked_wait* wait) const noexcept;
  /// The wait that keeps a task from ending because it is further up the same stack, if there is one.
  [[nodiscard]] std::optional<node> wait_above(const task_record& record) const noexcept;

  /// Tasks that could run on a thread that waits for them, and has not been told.
  [[nodiscard]] const std::vector<record_ptr<>>& overlooked() const noexcept { return overlooked_; }
  /// When something will have changed without saying so.
  [[nodiscard]] time_point look_again() const noexcept { return look_again_; }

 private:
  node add(const void* key, meaning what);
  task_node& task_for(const record_ptr<>& record, bool end_matters);
  pool_node& pool_for(wait_host& pool);
  void follow_wait(node at);
  void follow_task(task_node& task);
  void follow_holders(task_node& task);
  void follow_awaited(task_node& coroutine);
  void link_tasks(task_node& from, task_node& to, wait_graph::relations kinds);
  bool lacks_only_turns_of(const task_node& task, const blocked_wait& wait);
  bool gets_no_spare(const task_node& task, const task_owner* waiting_in);

  wait_graph graph_;
  std::vector<meaning> meanings_;
  boost::unordered_flat_map<const void*, node> nodes_;
  boost::unordered_flat_map<std::uint32_t, node> waits_by_thread_;
  std::size_t wait_count_ = 0;
  std::deque<task_node> tasks_;
  std::deque<pool_node> pools_;
  std::vector<record_ptr<>> listed_, overlooked_;
  time_point look_again_ = never;
};

}  // namespace millrace::detail
