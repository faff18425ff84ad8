#pragma once

#include "wait/blocked_wait.hpp"
#include "wait/spare_threads.hpp"
#include "wait/task_needs.hpp"
#include "wait/wait_graph.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace millrace::detail {

/// Blocked waits and all that they need, as a graph.
///
/// It is taken under the registry's lock, which keeps the blocked threads still. The rest is read piece by
/// piece, and each task is first marked, so that its next change requests another review. Destroy it outside
/// that lock, since it may hold the last reference to a task's result.
class wait_survey {
 public:
  using node = wait_graph::node;

  /// The source cannot end before the target, however many threads there are and however much time passes.
  static constexpr wait_graph::relations hard_dependency = 1;
  static constexpr wait_graph::relations needs = 2;
  /// From a task to its pool, and from a pool to the waits of its threads.
  static constexpr wait_graph::relations for_a_thread = 4;
  /// From a wait or a suspended coroutine to a task that it names, and that has not ended.
  static constexpr wait_graph::relations names = 8;
  /// From a suspended coroutine to such a task that cannot time out. Something that no pool sees, such as the
  /// other side of a `||`, may yet resume the coroutine.
  static constexpr wait_graph::relations presumed_dependency = 16;

  /// Leaving something out never makes a node look stuck.
  struct bounds {
    std::size_t listed = unbounded;  ///< The tasks that are listed for one node.
    std::size_t followed = unbounded;
    std::size_t nodes = unbounded;  ///< Past this many, no other is followed.
  };

  struct limit_node;

  struct task_node {
    node at;
    record_ptr record;
    task_progress progress{};
    task_needs needs{};
    const limit_node* limit = nullptr;  ///< The limit whose permit the task lacks.
    /// The first wait to need the task, other than through the wait of another thread.
    blocked_wait* first_needed_by = nullptr;
    /// The first unstarted task on the path from that wait, if any. Tasks beyond it may be unrelated.
    const task_node* first_unstarted = nullptr;

    [[nodiscard]] pool_core* pool() const noexcept { return pool_core::of(progress.pool.get()); }
  };

  struct limit_node {
    node at;
    const task_node& first;  ///< Only this task's `needs` list the holders.
  };

  struct pool_node {
    node at;
    std::shared_ptr<task_owner> pool;
    thread_census threads;
  };

  /// What a node stands for. Exactly one member is set.
  struct meaning {
    blocked_wait* wait = nullptr;
    task_node* task = nullptr;
    limit_node* limit = nullptr;
    pool_node* pool = nullptr;
  };

  /// Begins with the waits of the threads of `pool` or, if that is null, with all.
  void take(blocked_waits& registered, pool_core* pool);
  /// Begins with one task, which is node 0, and leaves out the pools' threads.
  void take(blocked_waits& registered, const record_ptr& first, bounds most);

  [[nodiscard]] wait_graph& graph() noexcept { return graph_; }
  [[nodiscard]] const meaning& operator[](node at) const noexcept { return meanings_[at]; }
  [[nodiscard]] const std::vector<node>& waits() const noexcept { return waits_; }
  [[nodiscard]] const std::deque<limit_node>& limits() const noexcept { return limits_; }
  [[nodiscard]] const std::deque<pool_node>& pools() const noexcept { return pools_; }
  /// Returns nothing unless `wait`, which may be null, is blocked and in the graph.
  [[nodiscard]] std::optional<node> node_of(const blocked_wait* wait) const noexcept;
  /// The wait that keeps a task in the graph from ending because it is further up the same stack, if any.
  [[nodiscard]] std::optional<node> wait_above(const task_record& record) const noexcept;

  /// Tasks that could run on the thread that waits for them, but which that thread has not been told of.
  [[nodiscard]] const std::vector<record_ptr>& overlooked() const noexcept { return overlooked_; }
  /// When to survey again, for a change that nothing will announce.
  [[nodiscard]] time_point look_again() const noexcept { return look_again_; }

 private:
  [[nodiscard]] bounds most() const noexcept { return bounds_.value_or(bounds{}); }
  void follow_all();
  node add(const void* key, meaning what);
  std::optional<node> node_for_wait(blocked_wait* wait);
  task_node& task_for(const record_ptr& record, bool end_matters);
  pool_node& pool_for(pool_core& pool);
  void follow_wait(node at, blocked_wait& wait);
  void follow_task(task_node& task);
  void follow_holders(const limit_node& limit);
  void follow_awaited(task_node& coroutine);
  void link_task(node from, const task_node& on_behalf_of, task_node& to, wait_graph::relations kinds);
  bool lacks_only_permits_of(const task_node& task, const blocked_wait& wait);
  bool gets_no_spare(const task_node& task, const task_owner* waiting_in);

  std::optional<bounds> bounds_;
  wait_graph graph_;
  std::vector<meaning> meanings_;
  boost::unordered_flat_map<const void*, node> nodes_;
  boost::unordered_flat_map<std::uint32_t, blocked_wait*> waits_by_thread_;
  blocked_waits* unindexed_ = nullptr;  // Until a task is found whose thread has blocked.
  /// Separate from `nodes_`, since a limit's address may be reused during the survey.
  boost::unordered_flat_map<const void*, const limit_node*> limits_by_address_;
  std::vector<node> waits_;
  std::deque<task_node> tasks_;
  std::deque<limit_node> limits_;
  std::deque<pool_node> pools_;
  std::vector<record_ptr> listed_, overlooked_;
  time_point look_again_ = never;
};

}  // namespace millrace::detail
