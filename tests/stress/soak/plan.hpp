#pragma once

#include "stress/every_queue.hpp"

#include <millrace/options.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

namespace millrace::stress {

/// Gives the same draws on every standard library, which the distributions do not.
class dice {
 public:
  dice(std::uint64_t seed, std::uint64_t stream) {
    std::seed_seq words{seed, seed >> 32U, stream};
    engine_.seed(words);
  }

  std::uint64_t any() { return engine_(); }
  std::size_t below(std::size_t limit) { return any() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <class T = std::size_t>
  T among(std::initializer_list<std::type_identity_t<T>> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

enum class policy { abort, caller_runs, discard, discard_oldest, wait, wait_briefly, custom };
enum class ending { join, stop, shutdown_now, gracefully, destructor };

inline constexpr std::size_t policy_count = 7;

/// The rounds that it takes for every queue to meet every policy.
inline constexpr std::size_t rounds_per_cycle = every_queue.size() * policy_count;

/// One round: the life of one pool. It follows from the seed and the round's number alone.
struct plan {
  plan(std::uint64_t soak_seed, std::uint64_t round);

  std::uint64_t number;
  named_queue queue;
  policy on_full;
  std::uint64_t seed;

  // A round that resizes stays within these.
  std::size_t max_threads, queue_capacity, max_waiters, max_scheduled;
  std::size_t core_threads;
  growth grow;
  bool workers_retire;

  std::size_t producers;
  std::size_t offers;  ///< By each producer.
  std::size_t window;  ///< Futures that a producer holds before it waits for the oldest.
  bool resizes, thread_starts_fail, instrumented, has_series;

  std::size_t connections;  ///< Pairs of sockets on the pool, which are busy for the whole round.

  /// Some tasks have keys, tenants and groups. Half of such rounds have `queues::fair()` in place of `queue`.
  bool holds_back, fair;
  std::size_t max_per_key;

  ending end;
  bool ends_early;  ///< While the producers are still at work.
};

std::string to_string(const plan& round);

}  // namespace millrace::stress
