#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace millrace::detail {

/// Who waits for whom. It knows nothing of what its nodes stand for. Not thread-safe.
class wait_graph {
 public:
  using node = std::size_t;
  /// A set of relations, one bit each. Each edge has such a set, and a query sees only the edges that are in
  /// one of the relations that it names.
  using relations = std::uint8_t;

  /// A node can end once all the nodes that it has edges to can. A node that `needs_any` can end once one of
  /// them can, or if it has an edge that the query does not see.
  node add();
  void needs_any(node which) noexcept { needs_any_[which] = true; }
  void link(node from, node to, relations kinds);
  [[nodiscard]] std::size_t size() const noexcept { return needs_any_.size(); }
  /// The nodes and edges that the queries so far have examined.
  [[nodiscard]] std::size_t work_done() const noexcept { return work_done_; }

  /// The nodes to which `from` has edges that are in one of `kinds`.
  [[nodiscard]] std::vector<node> targets_of(node from, relations kinds) const;
  /// For each node, whether it can never end.
  std::vector<bool> stuck(relations kinds);
  /// The nodes that can be reached from `roots`, nearest first, beginning with the roots.
  std::vector<node> reached_from(std::span<const node> roots, relations kinds);
  /// A cycle that keeps `start` from ending, in the order of its edges. `start` is among the `stuck`.
  std::vector<node> cycle_behind(node start, const std::vector<bool>& stuck, relations kinds);

 private:
  static constexpr std::size_t none = SIZE_MAX;

  /// The edges of a node form two chains, one for each direction.
  struct edge {
    node from, to;
    std::size_t next_out, next_in;
    relations kinds;
  };
  struct chains {
    std::size_t first_out = none, last_out = none, first_in = none;
  };

  std::vector<bool> needs_any_;
  std::vector<chains> chains_;
  std::vector<edge> edges_;
  std::size_t work_done_ = 0;
};

}  // namespace millrace::detail
