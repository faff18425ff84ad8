#pragma once

#include "sizing/sizing_policy.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <random>

namespace millrace::test {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

/// Each task computes, then sleeps. The first `barrier` wait for each other before they do.
struct simulated_work {
  nanoseconds computing{}, asleep{};
  std::size_t at_once = unbounded;  ///< One for a lock that is held throughout.
  std::size_t barrier = 0;
};

struct simulated_machine {
  std::size_t processors = 2;
  std::size_t other_threads = 0;  ///< Of other processes. They never block.
  bool tells_blocked = true;      ///< Whether the system tells a blocked thread from a preempted one.
  unsigned seed = 0;
};

/// A pool whose backlog never ends, on a machine with time slices. Tasks vary in length, samples come late,
/// and now and then the whole machine stands still.
class simulated_pool {
 public:
  /// It starts with `limits.least` workers.
  simulated_pool(simulated_machine machine, detail::sizing_limits limits, simulated_work first);

  /// Returns the tasks finished in a second.
  double run_for(nanoseconds length);
  /// As if the backlog had run out for a moment.
  void pause();

  [[nodiscard]] std::size_t workers() const noexcept { return threads_.size() - machine_.other_threads; }

  simulated_work work;  ///< For the tasks that start from now on.
  std::size_t most_workers = 0;
  sizing_decision decision;

 private:
  enum class phase { runnable, asleep, held };
  struct thread {
    bool is_worker = true;
    phase state = phase::held;
    nanoseconds to_compute{}, slice_used{}, wakes_at{};
  };

  void add_worker();
  void start_task(thread& self);
  void make_runnable(thread& self);
  void use_processors();
  void wake_sleepers();
  void take_sample();
  double blocked_workers(double computing);
  nanoseconds about(nanoseconds length);

  simulated_machine machine_;
  detail::sizing_limits limits_;
  std::mt19937 random_;
  std::list<thread> threads_;
  std::deque<thread*> runnable_, held_;
  std::size_t inside_ = 0, to_retire_ = 0;

  detail::sizing_memory memory_;
  nanoseconds now_{}, last_sample_{}, next_sample_{}, cpu_time_{};
  std::uint64_t finished_ = 0, finished_at_sample_ = 0;
};

}  // namespace millrace::test
