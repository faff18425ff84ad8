// Random graphs of waits over keys, groups, tenants and two pools, against a model that has no threads.
//
// Each parent has a worker and its turns before any child is submitted. It then waits for a child, a group of
// children, or another parent. Children wait for nothing.

#include "support/queue_test.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

constexpr std::size_t pool_count = 2, key_count = 3, group_count = 2, tenant_count = 2;
using maybe_index = std::optional<std::size_t>;

/// The turns that a task needs in its pool. A child has a group or a tenant but not both, so that no race
/// decides which turns it is stuck with.
struct planned_task {
  std::size_t pool = 0;
  maybe_index key{}, group{}, tenant{};
  std::vector<std::size_t> waits_for{};
  maybe_index joined_by{};
};

struct plan {
  std::array<std::size_t, pool_count> group_turns{}, tenant_turns{};
  std::size_t parents = 0;  ///< They come first.
  std::vector<planned_task> tasks{};

  /// Those before `end` that have the same turn as `task` in that field.
  [[nodiscard]] std::vector<std::size_t> sharing(const planned_task& task, maybe_index planned_task::* limit,
                                                 std::size_t end) const {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < end && task.*limit; ++index) {
      if (tasks[index].pool == task.pool && tasks[index].*limit == task.*limit) found.push_back(index);
    }
    return found;
  }
};

plan random_plan(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&random](std::size_t limit) { return static_cast<std::size_t>(random() % limit); };
  const auto sometimes = [&](std::size_t limit) {
    return below(3) != 0 ? maybe_index(below(limit)) : std::nullopt;
  };
  const auto any_task = [&] {
    return planned_task{below(pool_count), sometimes(key_count), sometimes(group_count),
                        sometimes(tenant_count)};
  };

  plan made{{1 + below(2), 1 + below(2)}, {1 + below(2), 1 + below(2)}, 2 + below(5)};
  while (made.tasks.size() < made.parents) {
    planned_task parent = any_task();
    const auto drop_if_taken = [&](maybe_index planned_task::* limit, std::size_t turns) {
      if (made.sharing(parent, limit, made.tasks.size()).size() >= turns) (parent.*limit).reset();
    };
    drop_if_taken(&planned_task::key, 1);
    drop_if_taken(&planned_task::group, made.group_turns[parent.pool]);
    drop_if_taken(&planned_task::tenant, made.tenant_turns[parent.pool]);
    made.tasks.push_back(parent);
  }
  const auto add_child = [&](planned_task child) {
    (below(2) == 0 ? child.group : child.tenant).reset();
    made.tasks.push_back(child);
    return made.tasks.size() - 1;
  };
  for (std::size_t parent = 0; parent < made.parents; ++parent) {
    if (below(2) == 0) add_child(any_task());  // Nobody names it.
    std::vector<std::size_t> awaited;
    if (const std::size_t kind = below(6); kind == 0) {
      awaited = {below(made.parents)};
    } else if (kind <= 2) {
      for (std::size_t left = 1 + below(3), pool = below(pool_count); left != 0; --left) {
        awaited.push_back(add_child({pool, sometimes(key_count), {}, sometimes(tenant_count), {}, parent}));
      }
    } else {
      awaited = {add_child(any_task())};
    }
    made.tasks[parent].waits_for = awaited;
  }
  return made;
}

/// Ends every task that can end, one at a time.
class model {
 public:
  explicit model(const plan& given) : plan_(given), ended_(given.tasks.size()) {
    for (std::size_t index = 0; index < ended_.size();) {
      const bool ends = !ended_[index] && (needs_of(index).empty() || can_borrow(index));
      if (ends) ended_[index] = true;
      index = ends ? 0 : index + 1;
    }
  }

  [[nodiscard]] bool finishes(std::size_t task) const { return ended_[task]; }

 private:
  [[nodiscard]] std::vector<std::size_t> unfinished(std::vector<std::size_t> tasks) const {
    std::erase_if(tasks, [this](std::size_t task) { return ended_[task]; });
    return tasks;
  }

  /// The parents that have the turns of one of the task's limits, if they have them all.
  [[nodiscard]] std::vector<std::size_t> holders(const planned_task& task, maybe_index planned_task::* limit,
                                                 std::size_t turns) const {
    std::vector<std::size_t> found = unfinished(plan_.sharing(task, limit, plan_.parents));
    if (found.size() < turns) found.clear();
    return found;
  }

  [[nodiscard]] std::vector<std::size_t> ahead_under_key(std::size_t index) const {
    return unfinished(plan_.sharing(plan_.tasks[index], &planned_task::key, index));
  }

  [[nodiscard]] std::vector<std::size_t> needs_of(std::size_t index) const {
    const planned_task& task = plan_.tasks[index];
    if (index < plan_.parents) return unfinished(task.waits_for);
    if (const auto ahead = ahead_under_key(index); !ahead.empty()) return {ahead.front()};
    return task.group ? holders(task, &planned_task::group, plan_.group_turns[task.pool])
                      : holders(task, &planned_task::tenant, plan_.tenant_turns[task.pool]);
  }

  /// Whether it lacks only its tenant's turn, and a parent that has one needs it.
  [[nodiscard]] bool can_borrow(std::size_t index) const {
    if (index < plan_.parents || !plan_.tasks[index].tenant || !ahead_under_key(index).empty()) return false;
    std::vector<std::size_t> reached = needs_of(index);
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (const std::size_t needed : needs_of(reached[next])) {
        if (needed == index) return true;
        if (std::ranges::count(reached, needed) == 0) reached.push_back(needed);
      }
    }
    return false;
  }

  const plan& plan_;
  std::vector<bool> ended_;
};

/// Carries a plan out on pools whose every worker has a parent.
class trial {
 public:
  explicit trial(const plan& given) : plan_(given), futures_(given.tasks.size()), thrown_(given.parents) {
    for (std::size_t pool = 0; pool < pool_count; ++pool) {
      const auto parents = std::ranges::count(
          given.tasks.begin(), given.tasks.begin() + static_cast<std::ptrdiff_t>(given.parents), pool,
          &planned_task::pool);
      pools_.emplace_back(
          pool_options{.core_threads = std::max<std::size_t>(static_cast<std::size_t>(parents), 1),
                       .queue = queues::fair({.max_running = given.tenant_turns[pool]})});
      for (std::size_t count = 0; count < group_count; ++count) {
        limited_.emplace_back(pools_.back(), group_options{.max_running = given.group_turns[pool]});
      }
    }
    for (std::size_t parent = 0; parent < given.parents; ++parent) {
      joined_.emplace_back(pools_[given.tasks[given.tasks[parent].waits_for.front()].pool]);
    }
  }

  /// What each parent's wait threw.
  std::vector<error_code> run() {
    gate submitted;
    for (std::size_t index = 0; index < plan_.parents; ++index) {
      submit(index, [this, index, arrive = submitted.waiter()] {
        arrive();
        const std::size_t first = plan_.tasks[index].waits_for.front();
        thrown_[index] = error_thrown_by(
            [&] { plan_.tasks[first].joined_by ? joined_[index].join() : futures_[first].wait(); });
      });
      EXPECT_TRUE(submitted.await_arrivals(index + 1));
    }
    for (std::size_t index = plan_.parents; index < plan_.tasks.size(); ++index) submit(index, nothing);
    submitted.open();
    for (const future<void>& result : futures_) {
      if (!result.wait_for(patience)) std::abort();  // Its pool could not be destroyed.
    }
    for (test_pool& pool : pools_) EXPECT_TRUE(pool.wait_idle(patience) && counters_balance(pool));
    return thrown_;
  }

  [[nodiscard]] bool ran(std::size_t task) { return !error_of(futures_[task]); }

 private:
  void submit(std::size_t index, const std::invocable auto& function) {
    const planned_task& task = plan_.tasks[index];
    const task_options options{
        .key = task.key ? std::to_string(*task.key) : "",
        .tenant = task.tenant ? std::to_string(*task.tenant) : "only " + std::to_string(index)};
    if (task.joined_by) {
      futures_[index] = joined_[*task.joined_by].submit(options, function);
    } else if (task.group) {
      futures_[index] = limited_[(task.pool * group_count) + *task.group].submit(options, function);
    } else {
      futures_[index] = pools_[task.pool].submit(options, function);
    }
  }

  const plan& plan_;
  std::vector<future<void>> futures_;
  std::vector<error_code> thrown_;
  std::deque<test_pool> pools_;
  std::deque<test_group> limited_, joined_;
};

TEST(WaitModel, PoolsAgreeOnWhichWaitsFinish) {
  const char* setting = std::getenv("MILLRACE_WAIT_GRAPHS");
  const auto graphs = static_cast<unsigned>(setting != nullptr ? std::stoul(setting) : 600);
  unsigned deadlocks = 0;
  for (unsigned seed = 1; seed <= graphs && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const plan planned = random_plan(seed);
    const model expected(planned);
    trial actual(planned);
    const std::vector<error_code> thrown = actual.run();

    bool has_deadlock = false;
    std::set<std::size_t> given_up;
    for (std::size_t parent = 0; parent < planned.parents; ++parent) {
      has_deadlock = has_deadlock || !expected.finishes(parent);
      if (!thrown[parent]) continue;
      EXPECT_EQ(thrown[parent], errc::would_deadlock);
      EXPECT_FALSE(expected.finishes(parent)) << "parent " << parent << " was in no deadlock";
      given_up.insert(planned.tasks[parent].waits_for.begin(), planned.tasks[parent].waits_for.end());
    }
    EXPECT_EQ(!given_up.empty(), has_deadlock);
    for (std::size_t task = 0; task < planned.tasks.size(); ++task) {
      EXPECT_TRUE(actual.ran(task) || given_up.contains(task)) << "task " << task << " was lost";
    }
    deadlocks += has_deadlock ? 1 : 0;
  }
  EXPECT_GT(deadlocks, graphs / 5);
  EXPECT_LT(deadlocks, graphs * 4 / 5);
}

}  // namespace
}  // namespace millrace::test
