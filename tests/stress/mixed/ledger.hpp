#pragma once

// What became of each task of a mixed round, and the rules that judge it.

#include "stress/mixed/round.hpp"
#include "support/errors.hpp"

#include <millrace/millrace.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/multiple_exceptions.hpp>
#include <deque>
#include <mutex>
#include <tuple>
#include <utility>

namespace millrace::stress::mixed {

inline constexpr std::size_t deepest = 3;

/// A byte for each read that one task can make, since its operands read at the same time.
using borrowed_bytes = std::array<char, 4>;

/// One task or, at depth 0, a request. The plain fields are written before it is submitted.
struct job {
  [[nodiscard]] bool may_see(time_point deadline) const {
    if (deadline == options.deadline || (awaiter != nullptr && awaiter->may_see(deadline))) return true;
    return maker != nullptr && ((group_from <= deadline && deadline <= group_to) || maker->may_see(deadline));
  }

  std::uint64_t seed = 0;
  std::size_t depth = 0;
  const char* entry = "request";  ///< How it was submitted.
  task_options options;           ///< Its name is its number.
  std::string request;
  std::string tenant;            ///< Its own, its group's or its awaiter's: the request's name, or empty.
  std::uint64_t local = 0;       ///< The task-local value of its submitter, or 0.
  const job* maker = nullptr;    ///< Of its group.
  const job* awaiter = nullptr;  ///< The coroutine task that has its future or token.
  bool is_coroutine = false;
  time_point group_from, group_to;     ///< Its group's own deadline lies between these.
  borrowed_bytes* borrowed = nullptr;  ///< Belongs to its waiter.
  bool has_waiter = false;             ///< A future or a token.

  std::atomic<int> holders = 0;  ///< Its captures and frames. Relaxed, so as to hide no race.
  std::atomic<int> runs = 0, heard = 0;
  std::atomic<std::size_t> reads = 0;
  std::atomic<bool> returned = false, threw = false, told = false, dropped = false;
};

/// What a task throws.
struct failure {
  job* thrower;
};

class ledger : public observer {
 public:
  explicit ledger(fault_handler fail) : fail_(std::move(fail)) {}

  job& add() {
    const std::lock_guard lock(mutex_);
    job& added = jobs_.emplace_back();
    added.options.name = std::to_string(jobs_.size() - 1);
    return added;
  }

  void expect(bool holds, const job& task, const char* fault) const {
    if (holds) return;
    fail_(fault + (": task " + task.options.name) + " (" + task.entry + ") at depth " +
          std::to_string(task.depth) + " of " + task.request);
  }

  /// `error` has reached a future, a join or `on_uncaught`.
  void hear(const std::exception_ptr& error) const { std::ignore = hear_code(error); }
  /// Returns its code too, if it has one.
  [[nodiscard]] boost::system::error_code hear_code(const std::exception_ptr& error) const {
    try {
      const auto code = test::error_of(error);
      if (code == errc::would_deadlock) fail_("a wait that is in no cycle threw would_deadlock");
      return code;
    } catch (const failure& thrown) {
      expect(++thrown.thrower->heard == 1, *thrown.thrower, "rule 2: an exception reached two places");
      return {};
    } catch (const boost::asio::multiple_exceptions& both) {
      return hear_code(both.first_exception());
    } catch (const std::exception& other) {
      fail_(std::string("an exception that no task threw: ") + other.what());
      return {};
    }
  }

  job& start(job& task) {
    expect(++task.runs == 1, task, "rule 2: it ran twice");
    if (task.options.key.empty()) return task;
    if (const job* before = std::exchange(last_under_key_.at(task.depth), &task)) expect_ended(*before);
    return task;
  }

  void expect_ended(const job& task) const {
    expect(task.holders.load(std::memory_order_relaxed) == 0, task, "rule 1: it outlived the wait for it");
  }

  /// The submitter of `task` has its outcome.
  void tell(job& task, const std::exception_ptr& error) const {
    if (hear_code(error) != test::timed_out() || !task.options.deadline) expect_ended(task);
    expect(error || task.returned, task, "rule 2: it succeeded without returning");
    task.told = true;
  }

  void joined(const job& member, const std::exception_ptr& error) const {
    expect_ended(member);
    const bool is_excused = member.told || (!member.threw && member.options.stop.stop_requested());
    expect(error || member.returned || is_excused, member, "rule 2: a join succeeded without it");
  }

  /// `counted` may be from any earlier moment.
  void audit_tenants(const std::vector<tenant_stats>& counted) {
    const std::lock_guard lock(mutex_);
    for (const tenant_stats& tenant : counted) {
      const auto is_its = [&](const job& task) { return task.runs != 0 && task.tenant == tenant.name; };
      if (std::cmp_greater(tenant.completed, std::ranges::count_if(jobs_, is_its))) {
        fail_("rule 3: the tenant \"" + tenant.name + "\" was charged for another's task");
      }
    }
  }

  /// For when the pool is gone. One that `was_cut_short` may have destroyed a waiting coroutine, and with it
  /// the outcome that was on its way there. Returns how many tasks ran.
  [[nodiscard]] std::uint64_t audit(bool was_cut_short) const {
    std::uint64_t ran = 0;
    for (const job& task : jobs_) {
      if (task.depth == 0) continue;
      const bool lost_waiter = task.has_waiter && !task.told;
      expect_ended(task);
      expect(!lost_waiter || (was_cut_short && task.depth > 1), task, "rule 2: its waiter was never told");
      expect(task.runs != 0 || task.told || task.dropped, task, "rule 2: it was lost without a report");
      expect(!task.threw || task.heard != 0 || lost_waiter, task, "rule 2: its exception reached nobody");
      ran += task.runs != 0 ? 1U : 0U;
    }
    return ran;
  }

 private:
  void on_dropped(const task_info& work, boost::system::error_code /*reason*/) override {
    const std::lock_guard lock(mutex_);
    jobs_.at(std::stoul(std::string(work.name))).dropped = true;
  }

  fault_handler fail_;
  std::array<const job*, deepest + 1> last_under_key_{};  // Each is guarded by its key alone.
  std::mutex mutex_;                                      // Guards the next, but not its elements.
  std::deque<job> jobs_;
};

}  // namespace millrace::stress::mixed
