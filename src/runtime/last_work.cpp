#include "runtime/last_work.hpp"

#include "runtime/coroutines.hpp"
#include "runtime/execution.hpp"
#include "runtime/io.hpp"
#include "runtime/spawning.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/task_frame.hpp"
#include "wait/waiting.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

namespace millrace::detail {
namespace {

/// Follows the work of a pool that is being destroyed, one generation of handlers at a time. Every handler
/// goes through the shared queue meanwhile.
class last_generations {
 public:
  last_generations(pool_core& pool, exit_watch& watch) noexcept
      : pool_(pool), exit_(watch), handlers_(pool.queues().handlers()), self_(this_worker(pool)) {}

  void run() noexcept {
    // Each coroutine that ends may release more tasks.
    for (;;) {
      const std::uint64_t ended = pool_.read(coroutines_ended);
      follow_generations();
      if (given_up_ || pool_.signalled(signal::stopping)) return;
      if (cancel_coroutines(pool_)) {
        const time_point give_up = os::now() + time_to_unwind;
        wait_for(
            [&](const scheduler& state) { return coroutines_ended(state) != ended || os::now() >= give_up; });
      }
      if (pool_.read(coroutines_ended) == ended) break;
    }
    pool_.update([](scheduler& state) { state.end_unwinding(); });
  }

 private:
  void follow_generations() noexcept {
    constexpr int most_generations = 64;
    for (int generation = 0; generation < most_generations && !quiet(); ++generation) {
      const std::uint64_t posted = handlers_.shared().pushed();
      wait_for([&](const scheduler& state) {
        return pool_.queues().tasks().synced_size() == 0 && !state.has_due_task() && !turns_go_on(state) &&
               handlers_.size_of_local_queues() == 0 && handlers_.shared().removed() >= posted;
      });
      wait_for_running_jobs();
      wait_for_runners_job();
    }
  }

  static std::uint64_t coroutines_ended(const scheduler& state) noexcept {
    return state.coroutines().ended();
  }

  [[nodiscard]] bool quiet() noexcept {
    if (!jobs_are_done()) return false;
    // Operations that are ready run too, but not if one of them blocks.
    const std::uint64_t operations = pool_.io().operations_run();
    return (io_is_idle(pool_, time_point::min()) || pool_.io().operations_run() == operations) &&
           jobs_are_done();
  }

  [[nodiscard]] bool jobs_are_done() const noexcept {
    return pool_.read([this](const scheduler& state) {
      const std::size_t jobs =
          state.workers().counts()[worker_status::running] + state.workers().counts()[worker_status::spare];
      return jobs == (self_ != nullptr && state.has_job(*self_) ? 1 : 0) && state.busy_runner() == nullptr &&
             !state.work_waits() && !turns_go_on(state);
    });
  }

  /// Whether a held task may yet get its turn, from one that needs neither I/O nor this thread.
  [[nodiscard]] bool turns_go_on(const scheduler& state) const noexcept {
    std::size_t own = 0;
    for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
      own += turn_of(frame->record) != nullptr ? 1U : 0U;
    }
    const bool producers_wait = state.waiting_producers() != 0;
    if (state.held().released_functions() > own) return producers_wait || state.held().size() != 0;
    return producers_wait && own == 0 && self_ == nullptr && !state.coroutines().any_started();
  }

  /// A batch at a time, so that it needs no memory and still waits for many workers at once.
  void wait_for_running_jobs() noexcept {
    std::array<std::uint64_t, 256> jobs_run{};
    for (std::size_t first = 0;; first += jobs_run.size()) {
      const std::size_t count = pool_.read([&](const scheduler& state) {
        const std::size_t batch = std::min(excess(state.workers().size(), first), jobs_run.size());
        for (std::size_t at = 0; at < batch; ++at)
          jobs_run[at] = state.workers()[first + at].jobs_run.load(relaxed);
        return batch;
      });
      if (count == 0) return;
      std::size_t done = 0;
      wait_for([&](const scheduler& state) {
        for (; done < count; ++done) {
          const worker& member = state.workers()[first + done];
          const bool running = &member != self_ && state.has_job(member);
          // Acquire pairs with the release in count_job(), and shows what the job posted.
          if (running && member.jobs_run.load(acquire) == jobs_run[done]) return false;
        }
        return true;
      });
    }
  }

  void wait_for_runners_job() noexcept {
    const atomic<std::uint64_t>& jobs_run = pool_.runner().jobs_run;
    wait_for([&, before = jobs_run.load(relaxed)](const scheduler& state) {
      return state.busy_runner() == nullptr || jobs_run.load(acquire) != before;
    });
  }

  void wait_for(std::predicate<const scheduler&> auto done) noexcept {
    constexpr std::chrono::milliseconds poll_period{1};
    const auto over = [&](const scheduler& state) { return state.state() >= run_state::stop || done(state); };
    while (!given_up_ && !pool_.read(over)) {
      if (self_ != nullptr && help()) continue;
      given_up_ = pool_.read(&scheduler::stranded) && !spawn_for(pool_, spawn_cause::stranded) &&
                  pool_.read(&scheduler::stranded);
      given_up_ = given_up_ || exit_.is_hopeless();
      if (!given_up_) pool_.wait_until(awaited_change::idleness, os::now() + poll_period, over);
    }
  }

  bool help() noexcept {
    job next =
        pool_.update([](scheduler& state) { return state.has_due_task() ? state.pop_scheduled() : job{}; });
    if (!next.work && !pool_.queues().try_pop_task(next)) {
      next.kind = job_kind::handler;
      if (!handlers_.try_pop_any(next.work)) return false;
    }
    blocked_.reset();
    run_job(pool_, *self_, next);
    blocked_.emplace(never);
    return true;
  }

  pool_core& pool_;
  exit_watch& exit_;
  handler_queues& handlers_;
  worker* self_;
  std::optional<blocked_call> blocked_{std::in_place, never};  // Except while it runs a job.
  bool given_up_ = false;  // No worker exists, and none can be started; or none will return.
};

}  // namespace

void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept {
  last_generations(pool, watch).run();
}

}  // namespace millrace::detail
