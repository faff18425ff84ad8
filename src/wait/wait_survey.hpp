#pragma once

#include "wait/blocked_wait.hpp"
#include "wait/wait_graph.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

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

  /// No thread and no passing of time would let the one end before the other.
  static constexpr wait_graph::relations for_good = 1;
  static constexpr wait_graph::relations needs = 2;
  /// From a task to its pool, and from a pool to the waits of its threads.
  static constexpr wait_graph::relations for_a_thread = 4;

  struct limit_node;

  struct task_node {
    node at;
    record_ptr<> record;
    task_progress progress{};
    task_needs needs{};
    const limit_node* limit = nullptr;  ///< That at which it has no turn.
    /// The first wait to need it, other than through the wait of another thread.
    blocked_wait* first_needed_by = nullptr;
    /// The first task on the way from there that has not started, if any. Those beyond may be strangers.
    const task_node* first_unstarted = nullptr;

    [[nodiscard]] wait_host* pool() const noexcept { return wait_host::of(progress.pool.get()); }
  };

  struct limit_node {
    node at;
    const task_node& first;  ///< Only its `needs` have the holders.
  };

  struct pool_node {
    node at;
    std::shared_ptr<task_owner> pool;
    staffing threads;
  };

  /// One of these is set.
  struct meaning {
    blocked_wait* wait = nullptr;
    task_node* task = nullptr;
    limit_node* limit = nullptr;
    pool_node* pool = nullptr;
  };

  /// Begins with the waits of the threads of `pool` or, if that is null, with all.
  void take(const linked_list<blocked_wait>& registered, wait_host* pool);

  [[nodiscard]] wait_graph& graph() noexcept { return graph_; }
  [[nodiscard]] const meaning& operator[](node at) const noexcept { return meanings_[at]; }
  [[nodiscard]] const std::vector<node>& waits() const noexcept { return waits_; }
  [[nodiscard]] const std::deque<limit_node>& limits() const noexcept { return limits_; }
  [[nodiscard]] const std::deque<pool_node>& pools() const noexcept { return pools_; }
  /// Empty unless it is blocked, and in the graph. `wait` may be null.
  [[nodiscard]] std::optional<node> node_of(const blocked_wait* wait) const noexcept;
  /// The wait that keeps a task in the graph from ending because it is further up the same stack, if any.
  [[nodiscard]] std::optional<node> wait_above(const task_record& record) const noexcept;

  /// Tasks that could run on a thread that waits for them, and has not been told.
  [[nodiscard]] const std::vector<record_ptr<>>& overlooked() const noexcept { return overlooked_; }
  /// When something will have changed without saying so.
  [[nodiscard]] time_point look_again() const noexcept { return look_again_; }

 private:
  node add(const void* key, meaning what);
  std::optional<node> node_for_wait(blocked_wait* wait);
  task_node& task_for(const record_ptr<>& record, bool end_matters);
  pool_node& pool_for(wait_host& pool);
  void follow_wait(node at, blocked_wait& wait);
  void follow_task(task_node& task);
  void follow_holders(const limit_node& limit);
  void follow_awaited(task_node& coroutine);
  void link_task(node from, const task_node& on_behalf_of, task_node& to, wait_graph::relations kinds);
  bool lacks_only_turns_of(const task_node& task, const blocked_wait& wait);
  bool gets_no_spare(const task_node& task, const task_owner* waiting_in);

  wait_graph graph_;
  std::vector<meaning> meanings_;
  boost::unordered_flat_map<const void*, node> nodes_;
  boost::unordered_flat_map<std::uint32_t, blocked_wait*> waits_by_thread_;
  /// Apart from `nodes_`, since nothing keeps a limit's memory from being used again.
  boost::unordered_flat_map<const void*, const limit_node*> limits_by_address_;
  std::vector<node> waits_;
  std::deque<task_node> tasks_;
  std::deque<limit_node> limits_;
  std::deque<pool_node> pools_;
  std::vector<record_ptr<>> listed_, overlooked_;
  time_point look_again_ = never;
};

}  // namespace millrace::detail
