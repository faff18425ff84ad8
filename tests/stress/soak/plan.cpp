#include "stress/soak/plan.hpp"

#include <array>
#include <sstream>

namespace millrace::stress {

plan::plan(std::uint64_t soak_seed, std::uint64_t round)
    : number(round),
      queue(every_queue[round % every_queue.size()]),
      on_full(static_cast<policy>(round / every_queue.size() % policy_count)) {
  dice roll(soak_seed, round);
  seed = roll.any();
  max_threads = roll.among({1, 2, 2, 3, 4, 8});
  queue_capacity = roll.among({handoff, 1, 7, 64, 1024, 1024, 5000, unbounded});
  max_waiters = roll.among({1, 64});
  max_scheduled = roll.among({4, 1000});
  core_threads = roll.below(max_threads + 1);
  grow = roll.among<growth>({growth::queue_first, growth::eager});
  workers_retire = roll.one_in(3);
  producers = roll.among({1, 2, 3});
  window = roll.among({1, 16, 256, 256});
  // Where each task costs a context switch, long rounds would take all the time.
  const bool slow = queue_capacity < 64 || window == 1;
  offers = roll.among({10, 100, 2000, slow ? 2000U : 20'000U});
  resizes = roll.one_in(2);
  thread_starts_fail = roll.one_in(3);
  instrumented = roll.one_in(3);
  has_series = roll.one_in(4);
  end = roll.among<ending>({ending::join, ending::join, ending::stop, ending::shutdown_now,
                            ending::gracefully, ending::destructor});
  ends_early = end != ending::destructor && roll.one_in(2);
  connections = roll.among({0, 0, 1, 4});
  holds_back = roll.one_in(2);
  fair = holds_back && roll.one_in(2);
  max_per_key = roll.among({0, 3, unbounded});
}

std::string to_string(const plan& round) {
  constexpr std::array policies{"abort", "caller_runs", "discard", "discard_oldest",
                                "wait",  "wait(50us)",  "custom"};
  constexpr std::array endings{"join", "stop", "shutdown_now", "shutdown_gracefully", "the destructor"};
  std::ostringstream text;
  text << "round " << round.number << ": " << (round.fair ? "fair" : round.queue.name) << ", "
       << policies.at(static_cast<std::size_t>(round.on_full)) << ", " << round.core_threads << " to "
       << round.max_threads << " threads, " << to_string(round.grow) << ", capacity " << round.queue_capacity
       << ", " << round.producers << " x " << round.offers << " offers, window " << round.window
       << (round.workers_retire ? ", workers retire" : "") << (round.resizes ? ", resizes" : "")
       << (round.thread_starts_fail ? ", thread starts fail" : "")
       << (round.instrumented ? ", instrumented" : "") << (round.has_series ? ", a periodic task" : "")
       << (round.holds_back ? ", keys and groups" : "") << ", " << round.connections << " connections"
       << ", ends" << (round.ends_early ? " early" : "") << " by "
       << endings.at(static_cast<std::size_t>(round.end));
  return text.str();
}

}  // namespace millrace::stress
