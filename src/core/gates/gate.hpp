#pragma once

// The interface through which a feature limits admission.

#include "base/intrusive_list.hpp"

#include <millrace/detail/task_record.hpp>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace millrace::detail {

class gate;
class permit_set;
struct limit;

/// What a gate may know of a task, which may not have been made yet.
struct task_traits {
  const task_options& options;
  bool is_resumable = false;
  /// It takes no place in the queue, so a gate that `holds_back` would refuse it instead.
  bool is_delayed = false;
};

/// One task's claim on one `limit`. A gate may derive from it, to remember more.
///
/// A permit is *bound* while `at` names its limit. From then until it is *acquired*, it is *pending*.
class permit : public recycled {
 public:
  explicit permit(gate& from) noexcept : source(from) {}
  permit(const permit&) = delete;
  permit& operator=(const permit&) = delete;
  virtual ~permit() = default;

  gate& source;
  permit_set* task = nullptr;    ///< All the permits of its task.
  std::unique_ptr<permit> next;  ///< In the order in which the task acquires them.

  // Only the files of this directory write the rest.
  limit* at = nullptr;
  bool is_acquired = false;
  bool counts_as_queued = false;  ///< In `limit::queued`.
  list_hook in_limit;             ///< In `holders`, `line` or `set_aside`.
  list_hook among_waiting;        ///< In `held` or `producers`.
  /// A task that waits may lend its permit to a task that it needs. The borrower's own stays pending.
  permit* lender = nullptr;
  permit* borrower = nullptr;
};

using permit_list = intrusive_list<permit, &permit::in_limit>;
using waiting_list = intrusive_list<permit, &permit::among_waiting>;

/// A counting semaphore for tasks, with a first-in, first-out line. A gate keeps one for each set of tasks
/// that it limits together, and leaves its fields to the files of this directory.
///
/// While none of its permits is pending, a task acquires and releases one under `guard` alone. Otherwise
/// every change is made under the lock of `held_tasks` too, so a thread that has that lock may read any
/// field.
struct limit {
  explicit limit(spin_lock& lock) noexcept : guard(lock) {}

  spin_lock& guard;  ///< The gate's, which outlives the limit. Guards the next four.
  std::size_t acquired = 0, pending = 0;
  permit_list holders;  ///< Those that are acquired, oldest first, if the gate can hold tasks back.
  std::size_t held_count = 0;

  /// Its tasks that may run and have not started, if the gate bounds those. Each takes itself off.
  atomic<std::size_t> queued{0};

  // Guarded by the lock of `held_tasks`.
  permit_list line;                   ///< Held back here, oldest first.
  waiting_list held;                  ///< Held back here or at another limit, if the gate bounds those.
  std::size_t needed_in_line = 0;     ///< Those in `line` that a blocked wait needs.
  waiting_list producers;             ///< All that wait for room, oldest first.
  permit_list set_aside;              ///< Those of them that this limit refuses, oldest first.
  std::size_t producers_in_line = 0;  ///< Those of them that no limit refuses.
  // Where `refused_producers` has filed it.
  list_hook among_refusing, among_full;
  limit* lacks_room_in = nullptr;
  intrusive_list<limit, &limit::among_refusing> lacking_room;
};

/// How a gate's limits behave. The defaults limit nothing.
struct gate_rules {
  /// A task passes its gates and takes their locks in this order, lowest first, so neither can form a cycle.
  /// The library's own gates have 0 to 3, and ties go in the order of add_gate().
  int order = 0;
  /// The permits of each limit. A task has its permit from when it may enter the queue until it ends.
  std::size_t most_running = unbounded;
  std::size_t most_waiting = unbounded;  ///< The tasks that may be queued or held back under each limit.
  bool holds_back = true;                ///< Otherwise a task that finds no free permit is refused.
  bool keeps_order = false;              ///< No task passes a producer that waits under the same limit.
  /// A limit refuses once it has as many tasks waiting as the pool has free places.
  bool leaves_room = false;
  /// A permit stands for the use of a worker. So it is timed, released when its task suspends, and lent while
  /// its task waits.
  bool counts_workers = false;
  bool applies_to_plain_tasks = false;  ///< Even those that have no options.

  [[nodiscard]] constexpr bool bounds_waiting() const noexcept {
    return most_waiting != unbounded || leaves_room;
  }
};

/// A kind of limit on admission. It says which `limit` a task falls under, and owns those limits and their
/// locks. Add up to seven with pool_core::add_gate(). Thread-safe, and runs no user code.
class gate {
 public:
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

  /// Null if the gate does not apply. The permit may refer to `task.options` until it is bound.
  virtual std::unique_ptr<permit> permit_for(const task_traits& task) = 0;
  /// Finds or makes the limit of `claim`, and returns it with its `guard` locked. May be called more than
  /// once for one permit, and may throw `std::bad_alloc` with nothing locked.
  virtual limit& lock_limit(permit& claim) = 0;
  /// Names the limit of a task, for the message of a deadlock.
  [[nodiscard]] virtual std::string describe(const task_options& options) const = 0;

  // These are called under the limit's `guard`.

  /// No permit is bound to it any more, so the gate may destroy it.
  virtual void forget(limit& /*unused*/) noexcept {}
  /// One more task waits under it. Only if the rules bound those.
  virtual void waiting_rose(limit& /*busier*/) noexcept {}
  /// `claim` is about to be unbound. `ran` is empty unless its task had a worker, and the rules count those.
  virtual void permit_ended(permit& /*claim*/, std::optional<std::chrono::nanoseconds> /*ran*/) noexcept {}

  // For `rejection::discard_oldest()`.

  /// Whether the gate chooses which task to evict from a full pool. Otherwise the oldest goes.
  [[nodiscard]] virtual bool chooses_victims() const noexcept { return false; }
  /// Under the lock of `held_tasks`, as is the next. Only with `or_queued` may the victim be a queued task.
  virtual record_ptr choose_victim(bool /*or_queued*/) noexcept { return {}; }
  /// The oldest task of `busy` that is in the queue, or null. Under its `guard` too.
  virtual record_ptr oldest_queued(limit& busy) noexcept;

  /// The pool has refused a task. No lock is held.
  virtual void count_rejection(const task_options& /*options*/) noexcept {}

  const gate_rules rules;

 protected:
  explicit gate(gate_rules given) noexcept : rules(given) {}
  ~gate() = default;
};

/// A gate that has one limit for all of its tasks.
class single_limit_gate : public gate {
 public:
  limit& lock_limit(permit& /*claim*/) final {
    guard_.lock();
    return limit_;
  }

 protected:
  using gate::gate;
  ~single_limit_gate() = default;

  [[nodiscard]] std::size_t acquired() noexcept {
    const std::lock_guard lock(guard_);
    return limit_.acquired;
  }

 private:
  spin_lock guard_;
  limit limit_{guard_};
};

}  // namespace millrace::detail
