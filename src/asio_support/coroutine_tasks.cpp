#include "asio_support/coroutine_tasks.hpp"

#include "base/scope_exit.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/thread_context.hpp"
#include "core/task/running.hpp"
#include "core/task/supervision.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace::detail {

void coroutine_tasks::lane::unlink(started_coroutine& entry) noexcept {
  for (bookmark& mark : bookmarks) {
    if (mark.next == coroutine_list::s_iterator_to(entry)) ++mark.next;
  }
  entry.in_lane.unlink();
}

void coroutine_tasks::expect_one() noexcept {
  if (is_expected_.load()) return;
  pool_.update_quietly([this](scheduler& state) {
    state.activate(*this);
    state.activate(bound_);
    closing(state);
  });
  is_expected_.store(true);
}

void coroutine_tasks::add(started_coroutine& entry) noexcept {
  const worker* self = this_worker(pool_);
  entry.lane = self != nullptr ? self->index % lanes_.size() : 0;
  lane& home = lanes_[entry.lane];
  std::unique_lock lock(home.guard);
  const std::size_t others = home.size.load(relaxed);
  home.started.push_back(entry);
  home.size.store(others + 1, release);
  lock.unlock();
  // A watchdog sleeps until the scheduler has an event, and this coroutine may never cause one.
  if (self == nullptr && others == 0 && pool_.measured()) pool_.update_quietly([](scheduler& /*state*/) {});
  // Either a stop finds it in the lane, or this sees the stop.
  if (pool_.signalled(signal::stopping)) entry.record.request_stop();
}

coroutine_end coroutine_tasks::remove(started_coroutine& entry) noexcept {
  {
    lane& home = lanes_[entry.lane];
    const std::lock_guard lock(home.guard);
    home.ended.store(home.ended.load(relaxed) + 1, release);
    if (!entry.in_lane.is_linked()) return coroutine_end::counted;
    home.unlink(entry);
    // Either a closing pool sees this, or this thread sees below that the pool is closing.
    home.size.store(home.size.load(relaxed) - 1);
  }
  // A worker of a running pool is sure to reach the scheduler later.
  if (this_worker(pool_) == nullptr || pool_.published().state() != run_state::running) {
    pool_.update([this](scheduler& state) {
      extend_unwinding(state);
      if (state.state() == run_state::stop && !any_started()) state.wake_all_workers();
    });
  }
  return are_cancelled_.load() ? coroutine_end::cancelled : coroutine_end::own;
}

void coroutine_tasks::count_run(bool threw, std::chrono::nanoseconds length) noexcept {
  worker* self = this_worker(pool_);
  const auto lock = self != nullptr ? std::unique_lock<spin_lock>() : std::unique_lock(off_worker_guard_);
  run_counts& counts = self != nullptr ? self->counts : off_worker_;
  counts.count_run(false, threw);
  if (counts.timing) counts.timing->run_time.add(length);
}

void coroutine_tasks::count_abandoned(task_record& record) noexcept {
  release_resources(pool_, record);
  pool_.drops().abandoned.add_shared();
  report_abandonment(record, pool_.describe());
}

bool coroutine_tasks::any_started() const noexcept {
  return std::ranges::any_of(lanes_, [](const lane& next) { return next.size.load() != 0; });
}

std::size_t coroutine_tasks::size() const noexcept {
  std::size_t sum = 0;
  for (const lane& next : lanes_) sum += next.size.load(relaxed);
  return sum;
}

void coroutine_tasks::for_each_started(const std::function<void(const weak_record&)>& visit) {
  constexpr std::size_t most_at_once = 128;
  std::vector<weak_record> batch;
  batch.reserve(most_at_once);
  for (lane& next : lanes_) {
    std::unique_lock lock(next.guard);
    bookmark mark{next.started.begin()};
    next.bookmarks.push_back(mark);
    const scope_exit remove_mark([&] {
      if (!lock) lock.lock();
      mark.in_lane.unlink();
    });
    // Counted, since others may start as fast as these are read.
    for (std::size_t left = next.size.load(relaxed); left != 0 && mark.next != next.started.end();
         lock.lock()) {
      for (; left != 0 && mark.next != next.started.end() && batch.size() < most_at_once; --left)
        batch.emplace_back(&(mark.next++)->record);
      lock.unlock();
      for (const weak_record& coroutine : batch) visit(coroutine);
      batch.clear();
    }
  }
}

std::uint64_t coroutine_tasks::ended() const noexcept {
  std::uint64_t sum = 0;
  for (const lane& next : lanes_) sum += next.ended.load();
  return sum;
}

bool coroutine_tasks::cancel_all() noexcept {
  if (pool_.signalled(signal::stopping)) return false;
  are_cancelled_.store(true);
  const bool any = any_started();
  request_stops();
  return any;
}

void coroutine_tasks::request_stops() noexcept {
  for (lane& next : lanes_) {
    std::unique_lock lock(next.guard);
    // Counted, since each coroutine that ends may let another start.
    for (std::size_t left = next.size.load(relaxed); left != 0 && !next.started.empty(); --left) {
      started_coroutine& first = next.started.front();
      next.unlink(first);
      next.asked_to_stop.push_back(first);
      {
        const record_ptr coroutine(&first.record);
        lock.unlock();
        coroutine->request_stop();
      }
      lock.lock();
    }
  }
}

/// Counts those that a stopped pool will not resume. Each ends when its frame is destroyed, with the pool.
void coroutine_tasks::terminating() noexcept {
  for (lane& next : lanes_) {
    for (;;) {
      std::unique_lock lock(next.guard);
      next.started.splice(next.started.begin(), next.asked_to_stop);
      if (next.started.empty()) break;
      const record_ptr suspended(&next.started.front().record);
      next.unlink(next.started.front());
      next.size.store(next.size.load(relaxed) - 1);
      lock.unlock();
      notify_about(pool_, *suspended, &observer::after_execute, aborted_error());
      count_abandoned(*suspended);
    }
  }
}

void coroutine_tasks::closing(scheduler& state) noexcept {
  if (state.state() != run_state::stop || unwinding_ends_ != never) return;
  are_cancelled_.store(true);
  unwinding_ends_ = os::now() + time_to_unwind;
  worker_set& workers = state.workers();
  for (std::size_t index = 0; index < workers.size(); ++index) {
    workers[index].had_job_at_stop = workers.status(index) == worker_status::running;
  }
  last_jobs_ = state.counts()[worker_status::running];
}

/// The job that a worker had at the stop may be a coroutine's step, or may have kept the workers from them,
/// so their time starts anew.
void coroutine_tasks::worker_idles(scheduler& state, worker& self) noexcept {
  if (!std::exchange(self.had_job_at_stop, false)) return;
  extend_unwinding(state);
  if (--last_jobs_ == 0) state.wake_all_workers();
}

void coroutine_tasks::stop_requested() noexcept {
  request_stops();
  // The callbacks of the stop tokens may have been slow.
  pool_.update([this](scheduler& state) { extend_unwinding(state); });
}

/// The time to unwind runs from the last progress.
void coroutine_tasks::extend_unwinding(const scheduler& state) noexcept {
  const bool has_begun = unwinding_ends_ != never && unwinding_ends_ != time_point::min();
  if (state.state() == run_state::stop && has_begun) unwinding_ends_ = os::now() + time_to_unwind;
}

void coroutine_tasks::end_unwinding() noexcept {
  pool_.update([this](scheduler& /*state*/) { unwinding_ends_ = time_point::min(); });
}

time_point coroutine_tasks::keeps_workers_until() const noexcept {
  if (!any_started()) return time_point::min();
  return last_jobs_ != 0 ? never : unwinding_ends_;
}

}  // namespace millrace::detail
