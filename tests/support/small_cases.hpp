#pragma once

// Every small input of the pure policies, and a way to state what holds for all of them.

#include "core/policy/snapshot.hpp"

#include <gtest/gtest.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <ostream>
#include <utility>
#include <vector>

namespace millrace::detail::policy_test {

/// Fails at the first counterexample. Also fails if no case meets the premise, since that would prove
/// nothing.
template <class Case>
testing::AssertionResult implies(const std::vector<Case>& cases, std::predicate<const Case&> auto premise,
                                 std::predicate<const Case&> auto conclusion) {
  bool met = false;
  for (const Case& one : cases) {
    if (!premise(one)) continue;
    if (!conclusion(one)) return testing::AssertionFailure() << "fails for" << one;
    met = true;
  }
  return met ? testing::AssertionSuccess() : testing::AssertionFailure() << "no case meets the premise";
}

template <class Case>
testing::AssertionResult always(const std::vector<Case>& cases, std::predicate<const Case&> auto property) {
  return implies(cases, [](const Case& /*any*/) { return true; }, property);
}

/// Replaces each case by one copy for each of `values`, stored in the place that `field` returns.
template <class Case, class Values>
void vary(std::vector<Case>& cases, const Values& values, std::invocable<Case&> auto field) {
  std::vector<Case> varied;
  varied.reserve(cases.size() * values.size());
  for (Case& one : cases) {
    for (const auto& value : values) {
      field(one) = value;
      varied.push_back(one);
    }
  }
  cases = std::move(varied);
}

/// The same for both values of each flag of the case's `view`.
template <class Case, class View>
void vary_flags(std::vector<Case>& cases, std::initializer_list<bool View::*> flags) {
  for (bool View::* flag : flags) {
    vary(cases, std::array{false, true}, [flag](Case& one) -> bool& { return one.view.*flag; });
  }
}

inline std::vector<std::size_t> up_to(std::size_t most) {
  std::vector<std::size_t> numbers;
  for (std::size_t number = 0; number <= most; ++number) numbers.push_back(number);
  return numbers;
}

inline constexpr std::size_t most_threads = 3;

inline constexpr std::array every_state{run_state::running, run_state::shutdown, run_state::stop,
                                        run_state::tidying, run_state::terminated};

/// Every way to give up to `most_threads` threads these statuses.
inline std::vector<worker_counts> workers_among(std::initializer_list<worker_status> statuses) {
  std::vector<worker_counts> all(1);
  for (const worker_status status : statuses) {
    vary(all, up_to(most_threads), [status](worker_counts& one) -> std::size_t& { return one[status]; });
    std::erase_if(all, [](const worker_counts& one) { return one.threads() > most_threads; });
  }
  return all;
}

inline std::vector<worker_counts> every_worker_set() {
  using enum worker_status;
  return workers_among({starting, exiting, running, preparing, searching, standby, polling, parked});
}

/// For the rules that do not tell one idle worker from another.
inline std::vector<worker_counts> plain_worker_sets() {
  return workers_among({worker_status::starting, worker_status::running, worker_status::parked});
}

/// The member of plain_worker_sets() that those rules must take for the same.
inline worker_counts plain_form(const worker_counts& workers) {
  using enum worker_status;
  worker_counts plain;
  plain[starting] = workers[starting];
  plain[running] = workers[running];
  for (const worker_status idle : {preparing, searching, standby, polling, parked})
    plain[parked] += workers[idle];
  return plain;
}

inline std::vector<pool_limits> every_limit(std::initializer_list<std::size_t> capacities = {handoff, 2,
                                                                                             unbounded}) {
  std::vector<pool_limits> all;
  for (std::size_t max = 1; max <= most_threads; ++max) {
    for (const std::size_t core : up_to(max)) {
      for (const std::size_t capacity : capacities) {
        all.push_back({core, max, capacity, growth::queue_first});
        all.push_back({core, max, capacity, growth::eager});
      }
    }
  }
  return all;
}

/// Every pairing of `workers` with `limits`. That includes more workers than a lowered limit allows.
template <class Case>
std::vector<Case> pools(const std::vector<worker_counts>& workers, const std::vector<pool_limits>& limits) {
  std::vector<Case> cases(1);
  vary(cases, workers, [](Case& one) -> auto& { return one.view.workers; });
  vary(cases, limits, [](Case& one) -> auto& { return one.limits; });
  return cases;
}

template <class Case>
void vary_state(std::vector<Case>& cases) {
  vary(cases, every_state, [](Case& one) -> auto& { return one.view.state; });
}

template <class Case>
void vary_backlog(std::vector<Case>& cases, std::size_t tasks, std::size_t handlers) {
  vary(cases, up_to(tasks), [](Case& one) -> auto& { return one.view.waiting.tasks; });
  vary(cases, up_to(handlers), [](Case& one) -> auto& { return one.view.waiting.handlers; });
}

enum class step { new_worker, queue, reject };

/// "How a pool grows" of docs/reference/admission.md, for a pool in which nothing else is happening.
inline step four_steps(std::size_t workers, std::size_t idle, std::size_t queued, const pool_limits& limits) {
  const bool below_max = workers < limits.max_threads;
  // Each idle worker is about to take one of the queued tasks.
  const bool free_worker = queued < idle;
  if (workers < limits.core_threads || workers == 0) return step::new_worker;
  if (limits.grow == growth::eager && !free_worker && below_max) return step::new_worker;
  if (free_worker || queued - idle < limits.queue_capacity) return step::queue;
  return below_max ? step::new_worker : step::reject;
}

// Counterexamples are printed as the fields that are not zero.

using named_value = std::pair<const char*, std::size_t>;

inline std::ostream& print(std::ostream& out, std::initializer_list<named_value> fields) {
  for (const auto& [name, value] : fields) {
    if (value != 0) out << ' ' << name << '=' << value;
  }
  return out;
}

inline std::ostream& print(std::ostream& out, const worker_counts& workers) {
  using enum worker_status;
  return print(out, {{"starting", workers[starting]},
                     {"exiting", workers[exiting]},
                     {"running", workers[running]},
                     {"preparing", workers[preparing]},
                     {"searching", workers[searching]},
                     {"standby", workers[standby]},
                     {"polling", workers[polling]},
                     {"parked", workers[parked]}});
}

inline std::ostream& print(std::ostream& out, run_state state, const worker_counts& workers,
                           const pool_limits& limits) {
  print(out << " state=" << to_string(state), workers);
  return print(out, {{"core", limits.core_threads},
                     {"max", limits.max_threads},
                     {"capacity", limits.queue_capacity},
                     {"eager", limits.grow == growth::eager}});
}

}  // namespace millrace::detail::policy_test
