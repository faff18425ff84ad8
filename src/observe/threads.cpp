#include "observe/threads.hpp"

#include "base/wording.hpp"
#include "io/pool_io.hpp"
#include "observe/snapshots.hpp"
#include "wait/spare_threads.hpp"

#include <string>
#include <utility>

namespace millrace::detail {
namespace {

thread_view busy_thread(const worker& thread, std::string name, time_point now) {
  const std::uint64_t jobs_run = thread.jobs_run.load(relaxed);
  const time_point since = thread.current.since.get();
  work_snapshot work =
      thread.current.read([&](const task_identity& job) { return snapshot_of(job, elapsed(since, now)); });
  return {&thread, since, {std::move(name), worker_state::running, std::move(work)}, jobs_run};
}

bool is_on_same_job(const thread_view& view) noexcept {
  return view.shown.work && view.thread->jobs_run.load(relaxed) == view.jobs_run &&
         view.thread->current.shown().ids.own == view.shown.work->id;
}

}  // namespace

std::vector<thread_view> threads_of(const pool_core& pool, const scheduler& state, time_point now) {
  std::vector<thread_view> all;
  const worker_set& workers = state.workers();
  for (std::size_t index = 0; index < workers.size(); ++index) {
    const worker_status status = workers.status(index);
    if (spares_of(pool).has_job(state, workers[index])) {
      all.push_back(busy_thread(workers[index], workers.name(index), now));
    } else if (status >= worker_status::running) {
      // While another worker runs, the standby checks for work by itself, so it shows as searching.
      const bool stands_by =
          status == worker_status::standby && workers.counts()[worker_status::running] != 0;
      const worker_state shown =
          is_asleep(status) && !stands_by ? worker_state::parked : worker_state::searching;
      all.push_back({&workers[index], never, {workers.name(index), shown}});
    }
  }
  if (const worker* runner = io_of(pool).fallbacks.busy_runner())
    all.push_back(busy_thread(*runner, pool.name() + "-run", now));
  return all;
}

void add_chain(thread_view& view, wait_tracer& tracer) {
  if (!view.shown.work) return;
  wait_chain chain = tracer.chain_of(view.thread->status);
  if (is_on_same_job(view)) view.shown.waits_for = std::move(chain);
}

void add_stack(thread_view& view, const pool_core& pool) {
  constexpr std::size_t most_frames = 64;
  const stack_reader& read = service_of<pool_stacks>(pool).read;
  const int number = view.thread->thread.get().number;
  if (!read || number == 0 || !is_on_same_job(view)) return;
  timer_thread::expect_user_code();
  std::vector<stack_frame> frames = read(number);
  if (!is_on_same_job(view)) return;
  if (frames.size() > most_frames) frames.resize(most_frames);
  for (stack_frame& frame : frames) frame.function = shown_part(frame.function);
  view.shown.stack = std::move(frames);
}

}  // namespace millrace::detail
