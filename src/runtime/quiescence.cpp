#include "runtime/quiescence.hpp"

#include "runtime/execution.hpp"
#include "runtime/exit_watch.hpp"
#include "runtime/io.hpp"
#include "runtime/spawning.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/task_frame.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>

namespace millrace::detail {
namespace {

/// Follows the work of a pool that is being destroyed, one generation of handlers at a time. Every handler
/// goes through the shared queue meanwhile.
class last_generations {
 public:
  last_generations(pool_core& pool, exit_watch& watch) noexcept
      : pool_(pool), exit_(watch), handlers_(pool.queues().handlers()), self_(this_worker(pool)) {}

  void run() noexcept {
    const wait_status::polling blocked;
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

 private:
  [[nodiscard]] bool quiet() noexcept {
    if (!jobs_are_done()) return false;
    // Operations that are ready run too, but not if one of them blocks.
    const std::uint64_t operations = pool_.io().operations_run();
    return (io_is_idle(pool_, time_point::min()) || pool_.io().operations_run() == operations) &&
           jobs_are_done();
  }

  [[nodiscard]] bool jobs_are_done() const noexcept {
    return pool_.read([this](const scheduler& state) {
      const bool counts_itself =
          self_ != nullptr && state.workers().status(self_->index) == worker_status::running;
      return state.workers().counts()[worker_status::running] == (counts_itself ? 1 : 0) &&
             state.busy_runner() == nullptr && !state.work_waits() && !turns_go_on(state);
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
          const bool running =
              &member != self_ && state.workers().status(member.index) == worker_status::running;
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
    const wait_status::polling working(false);
    run_job(pool_, *self_, next);
    return true;
  }

  pool_core& pool_;
  exit_watch& exit_;
  handler_queues& handlers_;
  worker* self_;
  bool given_up_ = false;  // No worker exists, and none can be started; or none will return.
};

}  // namespace

bool wait_until_idle(pool_core& pool, time_point real_deadline) {
  constexpr std::chrono::milliseconds retry_period{20};
  const auto idle_or_stranded = [](const scheduler& state) { return state.idle() || state.stranded(); };
  // An alarm may make work, and work may set an alarm that is already due.
  while (pool.deadlines().wait_until_idle(real_deadline) &&
         pool.wait_until(awaited_change::idleness, real_deadline, idle_or_stranded)) {
    const bool started = spawn_for(pool, spawn_cause::stranded);
    const time_point now = os::now();
    const time_point retry_at = std::min(real_deadline, started ? now : now + retry_period);
    if (pool.wait_until(awaited_change::idleness, retry_at, &scheduler::idle) &&
        io_is_idle(pool, real_deadline) && pool.deadlines().wait_until_idle(time_point::min()) &&
        pool.read(&scheduler::idle)) {
      pool.queues().trim();
      return true;
    }
    if (now >= real_deadline) break;
  }
  return false;
}

bool wait_until_quiescent(pool_core& pool, time_point real_deadline) {
  // A task comes to rest without telling the scheduler.
  constexpr std::chrono::microseconds poll_period{200};
  for (parker pause; pool.deadlines().wait_until_idle(real_deadline);) {
    const auto mark = pool.read(&scheduler::rest_mark);
    if (mark && io_is_idle(pool, real_deadline) && pool.deadlines().wait_until_idle(time_point::min()) &&
        pool.read(&scheduler::rest_mark) == mark) {
      return true;
    }
    const time_point now = os::now();
    if (now >= real_deadline) break;
    if (pool.read(&scheduler::stranded)) spawn_for(pool, spawn_cause::stranded);
    pause.park_until(std::min(real_deadline, now + poll_period));
  }
  return false;
}

void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept {
  last_generations(pool, watch).run();
}

}  // namespace millrace::detail
