#pragma once

#include "interleavings/simulation/machine.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>

// Last, since the standard headers must not see its macros.
#include "interleavings/simulation/relacy.hpp"

namespace millrace::simulation {

/// Decides which thread takes each step.
///
/// Relacy's own random scheduler draws afresh at every step, so it almost never holds one thread still for
/// the hundred steps that another needs to park or retire. This one runs the thread of highest rank, and now
/// and then sends it to the bottom. The seed decides how often.
class scheduler : public rl::scheduler<scheduler, rl::scheduler_thread_info, most_threads> {
 public:
  struct task_t {};

  scheduler(rl::test_params& params, shared_context_t& shared, rl::thread_id_t spare_threads)
      : rl::scheduler<scheduler, rl::scheduler_thread_info, most_threads>(params, shared, spare_threads) {
    active = this;
  }
  ~scheduler() {
    active = nullptr;
    load_exceptions({});  // A failed run may have stopped inside a catch block.
  }

  static inline scheduler* active = nullptr;

  [[nodiscard]] std::uint64_t seed() const noexcept { return iter_; }

  /// The thread in await_rest(), which Relacy takes for a timed wait.
  rl::thread_id_t awaiting_rest = nobody;
  static constexpr rl::thread_id_t nobody = -1;

  // What Relacy calls.

  rl::thread_id_t iteration_begin_impl() {
    constexpr std::array<unsigned, 8> mean_turns{2, 6, 15, 30, 60, 120, 250, 500};
    random_.seed(iter_);
    mean_turn_ = mean_turns[below(mean_turns.size())];
    for (std::int64_t& rank : ranks_) rank = below(1000);
    bottom_ = 0;
    return 0;
  }

  [[nodiscard]] bool iteration_end_impl() const { return iter_ == params_.iteration_count; }
  [[nodiscard]] rl::iteration_t iteration_count_impl() const { return params_.iteration_count; }

  rl::thread_id_t schedule_impl(rl::unpark_reason& reason, unsigned yielding) {
    const rl::thread_id_t current = thread_->index_;
    if (thread_->state_ == rl::thread_state_running && one_in(yielding != 0 ? 2 : mean_turn_)) {
      ranks_[current] = --bottom_;
    }
    const rl::thread_id_t next = pick(reason);
    if (next != current) {
      std::memcpy(&exceptions_[current], abi::__cxa_get_globals(), sizeof(exception_state));
      load_exceptions(exceptions_[next]);
    }
    return next;
  }

  unsigned rand_impl(unsigned limit, rl::sched_type /*purpose*/) { return below(limit); }
  void get_state_impl(std::ostream& /*out*/) {}
  void set_state_impl(std::istream& /*in*/) {}
  void on_thread_block(rl::thread_id_t /*thread*/, bool /*yielding*/) {}

 private:
  /// The exceptions that a thread is handling, as the Itanium ABI lays them out. Relacy's threads would
  /// otherwise share them.
  struct exception_state {
    void* caught;
    unsigned uncaught;
  };

  static void load_exceptions(const exception_state& state) noexcept {
    std::memcpy(static_cast<void*>(abi::__cxa_get_globals()), &state, sizeof(state));
  }

  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  bool one_in(unsigned odds) { return below(odds) == 0; }

  rl::thread_id_t pick(rl::unpark_reason& reason) {
    const bool at_rest = running_threads_count == 0;
    if (at_rest && awaiting_rest != nobody) return release(awaiting_rest, reason, rl::unpark_reason_timeout);
    if (timed_thread_count_ != 0 && (at_rest || one_in(100))) {
      const rl::thread_id_t late = timed_threads_[below(timed_thread_count_)]->index_;
      if (late != awaiting_rest) return release(late, reason, rl::unpark_reason_timeout);
    }
    // Rare, since each may hide a lost wake-up.
    if (spurious_thread_count_ != 0 && one_in(1000)) {
      return release(spurious_threads_[below(spurious_thread_count_)]->index_, reason,
                     rl::unpark_reason_spurious);
    }
    reason = rl::unpark_reason_normal;
    return *std::ranges::max_element(running_threads, {}, [this](rl::thread_id_t id) { return ranks_[id]; });
  }

  rl::thread_id_t release(rl::thread_id_t blocked, rl::unpark_reason& reason, rl::unpark_reason why) {
    unpark_thread(blocked);
    reason = why;
    return blocked;
  }

  std::mt19937_64 random_;
  unsigned mean_turn_ = 1;
  std::array<std::int64_t, most_threads> ranks_{};
  std::int64_t bottom_ = 0;
  std::array<exception_state, most_threads> exceptions_{};
};

}  // namespace millrace::simulation
