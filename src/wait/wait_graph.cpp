#include "wait/wait_graph.hpp"

#include <algorithm>

namespace millrace::detail {

wait_graph::node wait_graph::add() {
  chains_.emplace_back();
  needs_any_.push_back(false);
  return size() - 1;
}

void wait_graph::link(node from, node to, relations kinds) {
  const std::size_t index = edges_.size();
  edges_.push_back({from, to, none, chains_[to].first_in, kinds});
  chains_[to].first_in = index;
  chains& own = chains_[from];
  (own.last_out != none ? edges_[own.last_out].next_out : own.first_out) = index;
  own.last_out = index;
}

std::vector<wait_graph::node> wait_graph::targets_of(node from, relations kinds) const {
  std::vector<node> targets;
  for (std::size_t at = chains_[from].first_out; at != none; at = edges_[at].next_out) {
    if ((edges_[at].kinds & kinds) != 0) targets.push_back(edges_[at].to);
  }
  return targets;
}

std::vector<bool> wait_graph::stuck(relations kinds) {
  work_done_ += size() + edges_.size();
  std::vector<std::size_t> lacking(size());
  for (const edge& next : edges_) lacking[next.from] += (next.kinds & kinds) != 0 ? 1U : 0U;
  for (const edge& next : edges_) {
    if (!needs_any_[next.from]) continue;
    lacking[next.from] = std::min<std::size_t>(lacking[next.from], (next.kinds & kinds) != 0 ? 1 : 0);
  }

  std::vector<node> ending;
  for (node next = 0; next < size(); ++next) {
    if (lacking[next] == 0) ending.push_back(next);
  }
  std::vector<bool> never_ends(size(), true);
  while (!ending.empty()) {
    const node ended = ending.back();
    ending.pop_back();
    never_ends[ended] = false;
    for (std::size_t at = chains_[ended].first_in; at != none; at = edges_[at].next_in) {
      const edge& waiting = edges_[at];
      if ((waiting.kinds & kinds) == 0 || lacking[waiting.from] == 0) continue;
      if (--lacking[waiting.from] == 0) ending.push_back(waiting.from);
    }
  }
  return never_ends;
}

std::vector<wait_graph::node> wait_graph::reached_from(std::span<const node> roots, relations kinds) {
  std::vector<bool> seen(size());
  std::vector<node> reached;
  const auto reach = [&](node found) {
    ++work_done_;
    if (!seen[found]) reached.push_back(found);
    seen[found] = true;
  };
  for (const node root : roots) reach(root);
  for (std::size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    for (std::size_t at = chains_[reached[next]].first_out; at != none; at = edges_[at].next_out) {
      if ((edges_[at].kinds & kinds) != 0) reach(edges_[at].to);
    }
  }
  return reached;
}

std::vector<wait_graph::node> wait_graph::cycle_behind(node start, const std::vector<bool>& stuck,
                                                       relations kinds) {
  std::vector<bool> seen(size());
  std::vector<node> path;
  node next = start;
  while (!seen[next]) {
    seen[next] = true;
    path.push_back(next);
    // Each node that is stuck has an edge to another.
    std::size_t at = chains_[next].first_out;
    while ((edges_[at].kinds & kinds) == 0 || !stuck[edges_[at].to]) at = edges_[at].next_out;
    next = edges_[at].to;
  }
  work_done_ += path.size();
  path.erase(path.begin(), std::ranges::find(path, next));
  return path;
}

}  // namespace millrace::detail
