#pragma once

#include "base/os/os.hpp"
#include "base/thread_status.hpp"
#include "core/task/weak_record.hpp"

#include <millrace/dump.hpp>

#include <cstddef>
#include <functional>
#include <random>
#include <vector>

namespace millrace::detail {

/// Asks the wait registry what threads and tasks wait for. Its work is bounded, and so is each hold of a
/// lock. Not thread-safe.
class wait_tracer {
 public:
  // Each of these makes the task that it begins with a prime suspect.
  wait_chain chain_of(const thread_status& thread);
  wait_chain chain_of(const weak_record& task);

  /// Of these it keeps 10,000, chosen and ordered by chance, so that none is passed over for ever.
  void suspect(const weak_record& task);
  /// Up to 10 that the suspects are in, or wait for. The `elapsed` of `first` is the age of the cycle.
  std::vector<deadlock_snapshot> deadlocks(const std::function<bool(const deadlock_snapshot&)>& is_wanted);
  /// How many tasks and limits it has looked at for those.
  [[nodiscard]] std::size_t nodes_searched() const noexcept { return nodes_searched_; }

 private:
  std::vector<weak_record> prime_suspects_, suspects_;
  std::size_t suspects_offered_ = 0, nodes_searched_ = 0;
  std::minstd_rand chance_{static_cast<std::uint32_t>(os::now().time_since_epoch().count())};
};

/// The same for two snapshots of one cycle.
std::size_t fingerprint_of(const deadlock_snapshot& deadlock) noexcept;

}  // namespace millrace::detail
