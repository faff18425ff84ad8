#pragma once

#include "wait/registry.hpp"

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// Asks the wait registry what threads and tasks wait for. Its work is bounded, and so is each hold of a
/// lock. Any record that the caller keeps must be released before this is destroyed. Not thread-safe.
class wait_tracer {
 public:
  // Each of these makes the task that it begins with a suspect.
  wait_chain chain_of(const thread_status& thread);
  wait_chain chain_of(const record_ptr& task);

  void suspect(record_ptr task) { suspects_.push_back(std::move(task)); }
  /// Up to 10 that the suspects are in, or wait for. The `elapsed` of `first` is the age of the cycle.
  std::vector<deadlock_snapshot> deadlocks();
  /// How many tasks and limits it has looked at for those.
  [[nodiscard]] std::size_t nodes_searched() const noexcept { return nodes_searched_; }

 private:
  struct found_cycle;
  std::optional<found_cycle> cycle_behind(const record_ptr& task);

  wait_registry::visit visit_;
  std::vector<record_ptr> suspects_;
  std::size_t nodes_searched_ = 0;
};

}  // namespace millrace::detail
