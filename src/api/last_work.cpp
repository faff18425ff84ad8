#include "api/last_work.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "core/pool/execution.hpp"
#include "core/pool/spawning.hpp"
#include "io/pool_io.hpp"
#include "wait/spare_threads.hpp"
#include "wait/waiting.hpp"

#include <millrace/detail/local_values.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <mutex>
#include <optional>

namespace millrace::detail {
namespace {

/// Whether the permit that `task` lacks is held by a plain function that is queued, or runs on another
/// thread.
bool will_get_permit(const permit_set& task) noexcept {
  const permit* lacking = held_tasks::permit_in_the_way(task);
  if (lacking == nullptr) return task.stage() == permit_stage::held;  // Its submitter is about to queue it.
  return std::ranges::any_of(lacking->at->holders, [](const permit& holder) {
    const task_record* record = holder.task->record();
    const bool may_run = holder.task->stage() != permit_stage::held;
    return may_run && (record == nullptr || (!record->is_resumable && !record->running_here()));
  });
}

bool is_inside_gated_task() noexcept {
  const task_frame* frame = this_task_context().frame;
  while (frame != nullptr && permits_of(frame->record) == nullptr) frame = frame->outer;
  return frame != nullptr;
}

/// Follows the work of a pool that is being destroyed, one generation of handlers at a time. Every handler
/// goes through the shared queue meanwhile.
class last_generations {
 public:
  last_generations(pool_core& pool, exit_watch& watch) noexcept
      : pool_(pool),
        exit_(watch),
        coroutines_(service_of<coroutine_tasks>(pool)),
        handlers_(pool.queues().handlers()),
        self_(this_worker(pool)) {}

  void run() noexcept {
    // Each coroutine that ends may release more tasks.
    for (;;) {
      const std::uint64_t ended = coroutines_.ended();
      follow_generations();
      if (given_up_ || pool_.signalled(signal::stopping)) return;
      if (coroutines_.cancel_all()) {
        const time_point give_up = os::now() + time_to_unwind;
        wait_for(
            [&](const scheduler& /*state*/) { return coroutines_.ended() != ended || os::now() >= give_up; });
      }
      if (coroutines_.ended() == ended) break;
    }
    coroutines_.end_unwinding();
  }

 private:
  void follow_generations() noexcept {
    constexpr int most_generations = 64;
    for (int generation = 0; generation < most_generations && !quiet(); ++generation) {
      const std::uint64_t posted = handlers_.shared().pushed();
      wait_for([&](const scheduler& state) {
        return !permits_will_pass(state) && pool_.queues().tasks().synced_size() == 0 &&
               !state.has_due_task() && handlers_.size_of_local_queues() == 0 &&
               handlers_.shared().removed() >= posted;
      });
      wait_for_running_jobs();
      wait_for_runners_job();
    }
  }

  [[nodiscard]] bool quiet() noexcept {
    if (!jobs_are_done()) return false;
    // Operations that are ready run too, but not if one of them blocks.
    const std::uint64_t operations = io_of(pool_).operations.operations_run();
    return (io_of(pool_).is_idle(time_point::min()) ||
            io_of(pool_).operations.operations_run() == operations) &&
           jobs_are_done();
  }

  [[nodiscard]] bool jobs_are_done() const noexcept {
    return pool_.read([this](const scheduler& state) {
      const std::size_t jobs =
          state.counts()[worker_status::running] + state.counts()[worker_status::auxiliary];
      return jobs == (self_ != nullptr && spares_of(pool_).has_job(state, *self_) ? 1 : 0) &&
             io_of(pool_).fallbacks.busy_runner() == nullptr && !permits_will_pass(state) &&
             !state.work_waits();
    });
  }

  /// Whether a held task or a waiting producer may yet be admitted without I/O or this thread. Call this
  /// before reading the queue's size, so that no task is missed on its way into the queue.
  [[nodiscard]] bool permits_will_pass(const scheduler& state) const noexcept {
    const std::lock_guard lock(pool_.held());
    const auto waits_for_function = [](const waiter& next) {
      return next.permits() != nullptr && will_get_permit(*next.permits());
    };
    if (std::ranges::any_of(pool_.held().in_order(), will_get_permit) ||
        state.waiters().any_of(waits_for_function))
      return true;
    return !state.waiters().empty() && !is_inside_gated_task() && self_ == nullptr &&
           !coroutines_.any_started();
  }

  /// Waits for each worker's current job, a batch of workers at a time so that it needs no allocation.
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
          const bool running = &member != self_ && spares_of(pool_).has_job(state, member);
          // Acquire pairs with the release in count_job(), and shows what the job posted.
          if (running && member.jobs_run.load(acquire) == jobs_run[done]) return false;
        }
        return true;
      });
    }
  }

  void wait_for_runners_job() noexcept {
    const atomic<std::uint64_t>& jobs_run = io_of(pool_).runner.jobs_run;
    wait_for([&, before = jobs_run.load(relaxed)](const scheduler& /*state*/) {
      return io_of(pool_).fallbacks.busy_runner() == nullptr || jobs_run.load(acquire) != before;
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
      if (!given_up_) block_until(pool_, awaited_change::idleness, os::now() + poll_period, over);
    }
  }

  bool help() noexcept {
    job next = pool_.update(
        [](scheduler& state) { return state.has_due_task() ? state.pop_delayed(never) : job{}; });
    if (!next.work && !pool_.queues().try_pop_task(next)) {
      next.kind = job_kind::handler;
      if (!handlers_.try_pop_any(next.work)) return false;
    }
    blocked_.reset();
    const locals_frame no_values(local_values{});
    run_job(pool_, *self_, next);
    blocked_.emplace(never);
    return true;
  }

  pool_core& pool_;
  exit_watch& exit_;
  coroutine_tasks& coroutines_;
  handler_queues& handlers_;
  worker* self_;
  std::optional<blocked_call> blocked_{std::in_place, never};  // Reset while this thread runs a job.
  bool given_up_ = false;  // No worker exists and none can be started, or none will ever return.
};

}  // namespace

void finish_accepted_work(pool_core& pool, exit_watch& watch) noexcept {
  last_generations(pool, watch).run();
}

}  // namespace millrace::detail
