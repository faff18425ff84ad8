#pragma once

#include "interleavings/scenario.hpp"
#include "support/test_pool.hpp"

#include <millrace/clock.hpp>
#include <millrace/options.hpp>

#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <list>
#include <memory>
#include <optional>

namespace millrace::interleavings {

using boost::system::error_code;
using simulation::await_rest;
using action = std::function<void()>;

/// A wait this long never times out, so a lost wake-up is a deadlock.
inline constexpr auto forever = std::chrono::nanoseconds::max();
inline constexpr std::chrono::seconds tick{1};

inline bool coin() noexcept { return simulation::choose(2) == 1; }

inline std::size_t between(std::size_t least, std::size_t most) noexcept {
  return least + simulation::choose(static_cast<unsigned>(most - least + 1));
}

/// Any small pool, with any of the built-in queues.
pool_options any_pool();
/// The same with exactly that many workers and places.
pool_options fixed_pool(std::size_t threads, std::size_t capacity);

/// Runs each on a thread of its own, and joins them. For a scenario that has no pool.
void race(std::initializer_list<action> contenders);

/// Holds threads until it is opened.
class gate {
 public:
  void open();
  void pass();
  [[nodiscard]] action passage() {
    return [this] { pass(); };
  }

 private:
  detail::mutex guard_;
  detail::condition opened_;
  bool open_ = false;
};

/// One task or handler, and what became of it.
struct errand {
  /// Needs a future. Waits for it, and checks it against what happened.
  error_code outcome();
  void collect() { static_cast<void>(outcome()); }

  action inside;
  bool is_handler = false;
  bool accepted = false;  ///< The submission returned without an error.
  error_code refusal;
  future<void> result;
  int runs = 0;
  bool returned = false;
  int bodies = 0;  ///< Callables not yet destroyed.
  simulation::race_probe
      memory;  ///< Written by the submitter, then by the task, then by the future's holder.
  std::optional<error_code> taken_outcome;
};

enum class timed_by : bool {
  manual_clock,
  /// The simulated machine's clocks. Nothing tells the pool of a jump, and `advance()` does nothing.
  machine
};

/// A pool, its clock, and the checks that hold in every scenario.
class rig {
 public:
  explicit rig(pool_options options, schedule_options scheduling = {},
               timed_by clock = timed_by::manual_clock);

  test::scheduled_test_pool* operator->() noexcept { return &*pool_; }
  test::scheduled_test_pool& operator*() noexcept { return *pool_; }
  void advance(std::chrono::nanoseconds step) { clock_->advance(step); }
  [[nodiscard]] time_point now() const noexcept;
  [[nodiscard]] wall_time wall_now() const noexcept;
  void set_wall(wall_time time) noexcept;

  errand& add(action inside = {});
  /// What to hand to the pool for `work`.
  task body_of(errand& work);

  /// By `execute`, `try_execute` or `submit`.
  void offer(errand& work);
  void execute(errand& work);
  void submit(errand& work, task_options options = {});
  void schedule(errand& work, std::chrono::nanoseconds delay);
  void schedule(errand& work, wall_time due, task_options options = {});
  void post(errand& work);
  /// Any other way in. `submission` throws its refusal or stores it in `work`.
  void attempt(errand& work, const action& submission);

  void reconfigure(pool_update update);

  /// Leaves the pool without workers, with idle ones, or with one that is finishing a task.
  void warm_up();
  /// Returns once a worker is inside a task that waits at `hold`.
  void occupy_worker(gate& hold);

  /// Runs each on a thread of its own, and joins them. `meanwhile` runs on this one.
  void race(std::initializer_list<action> contenders, const action& meanwhile = {});

  /// Once all threads rest, every accepted errand has run, with no further call into the pool.
  void check_all_ran(simulation::location where = simulation::location::current());
  /// Joins the pool, and checks its counters against the errands.
  void finish();
  void destroy_pool() { pool_.reset(); }

  int uncaught = 0;
  int terminations = 0;  ///< Counted only if `observed`.
  bool observed = false;
  int runs_outside_pool = 0;  ///< Of tasks that `shutdown_now()` returned.

 private:
  class body;
  class witness;

  void run(errand& work);
  void resize();

  std::list<errand> errands_;
  std::size_t offered_ = 0;
  std::size_t most_threads_;  // The highest that `max_threads` has been.
  bool on_machine_time_;
  std::shared_ptr<manual_clock> clock_ = std::make_shared<manual_clock>(time_point());
  std::optional<test::scheduled_test_pool> pool_;
};

}  // namespace millrace::interleavings
