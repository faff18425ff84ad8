#include "runtime/shutdown.hpp"

#include "runtime/backpressure.hpp"
#include "runtime/departure.hpp"
#include "runtime/io_start.hpp"
#include "runtime/releasing.hpp"
#include "runtime/spawning.hpp"
#include "tasks/outcomes.hpp"

#include <millrace/detail/task_access.hpp>

#include <concepts>
#include <utility>

namespace millrace::detail {
namespace {

void abandon(pool_core& pool, task work, std::vector<task>* unstarted) noexcept {
  const task_record* record = task_access::record(work);
  if (unstarted == nullptr || (record != nullptr && record->is_series)) {
    return drop_accepted(pool, std::move(work), drop_reason::shut_down);
  }
  try {
    if (return_accepted(pool, work)) return unstarted->push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    // Ignored: the task is counted, and destroying it fails its future.
  }
}

void abandon_queued(pool_core& pool, std::vector<task>* unstarted) noexcept {
  run_queue& tasks = pool.queues().tasks();
  queue_pending_releases(pool);
  // A place that is only reserved counts too: its submitter was in time, and its task is on the way.
  for (backoff patience; tasks.synced_size() != 0;) {
    if (task next; tasks.try_pop(next)) {
      abandon(pool, std::move(next), unstarted);
    } else {
      patience.wait();
    }
  }
}

/// After the queue, which has the earlier tasks of each key. A stopped pool releases no more.
void abandon_held(pool_core& pool, std::vector<task>* unstarted) noexcept {
  for (backoff patience; pool.read([](const scheduler& state) { return state.held().size() != 0; });) {
    if (task next = pool.update([](scheduler& state) { return state.pop_held(); })) {
      abandon(pool, std::move(next), unstarted);
    } else {
      patience.wait();
    }
  }
}

void abandon_scheduled(pool_core& pool, time_point due_by, std::vector<task>* unstarted) noexcept {
  const auto pop = [due_by](scheduler& state) {
    const delay_queue& delayed = state.timers().queue();
    return !delayed.empty() && delayed.next_due() <= due_by ? state.pop_scheduled() : job{};
  };
  for (job first = pool.update(pop); first.work; first = pool.update(pop)) {
    abandon(pool, std::move(first.work), first.due == delay_queue::condemned ? nullptr : unstarted);
  }
}

/// Advances the state, then holds off termination while the caller drops what it must.
class shutdown_call final : public unfinished_work {
 public:
  /// See stop_now() for `unstarted`.
  shutdown_call(pool_core& pool, run_state next, std::vector<task>* unstarted) noexcept
      : pool_(pool.shared_from_this()),
        stops_(next == run_state::stop),
        unstarted_(unstarted),
        outer_(std::exchange(innermost(), this)),
        outer_work_(std::exchange(unfinished_work::own(), this)) {
    pool.update([next](scheduler& state) { state.begin_shutdown_call(next); });
    reject_waiters(pool);
    pool.shutdown_requests().request_stop();
  }
  shutdown_call(const shutdown_call&) = delete;
  shutdown_call& operator=(const shutdown_call&) = delete;

  ~shutdown_call() {
    innermost() = outer_;
    unfinished_work::own() = outer_work_;
    end();
  }

  /// The destructor of a task that this drops may wait for one that it has yet to drop, and then comes back
  /// here.
  void finish() noexcept override {
    if (!stops_) return abandon_scheduled(*pool_, delay_queue::condemned, nullptr);
    pool_->stop_requests().request_stop();
    pool_->update([](scheduler& state) { state.extend_unwinding(); });  // Callbacks may have been slow.
    spawn_for(*pool_, spawn_cause::unwinding);
    abandon_queued(*pool_, unstarted_);
    abandon_held(*pool_, unstarted_);
    abandon_scheduled(*pool_, never, unstarted_);
  }

  /// Those that this thread is making.
  static void for_each(const pool_core& pool, std::invocable<shutdown_call&> auto visit) noexcept {
    for (shutdown_call* call = innermost(); call != nullptr; call = call->outer_) {
      if (call->pool_.get() == &pool) visit(*call);
    }
  }

  void end() noexcept {
    if (!std::exchange(ended_, true)) pool_->update([](scheduler& state) { state.end_shutdown_call(); });
  }

 private:
  static shutdown_call*& innermost() noexcept { return per_thread<shutdown_call*>(); }

  const std::shared_ptr<pool_core> pool_;  // A task that is dropped here may own the pool.
  const bool stops_;
  std::vector<task>* const unstarted_;
  shutdown_call* const outer_;
  unfinished_work* const outer_work_;
  bool ended_ = false;
};

void end_grace(pool_core& pool, std::uint64_t ticket) noexcept {
  const auto request = pool.update([=](scheduler& state) { return state.take_termination_callback(ticket); });
  if (!request) return;
  stop_now(pool, nullptr);
  pool.reports().guard([&] { request.mapped()->deliver(code_of(drop_reason::timed_out)); });
}

}  // namespace

bool inside_shutdown(const pool_core& pool) noexcept {
  bool found = false;
  shutdown_call::for_each(pool, [&found](shutdown_call& /*call*/) { found = true; });
  return found;
}

void end_enclosing_shutdowns(const pool_core& pool) noexcept {
  shutdown_call::for_each(pool, [](shutdown_call& call) { call.end(); });
}

void shut_down(pool_core& pool) noexcept {
  shutdown_call call(pool, run_state::shutdown, nullptr);
  call.finish();
  spawn_for(pool, spawn_cause::stranded);
  retry_io_thread(pool);
}

void stop_now(pool_core& pool, std::vector<task>* unstarted) noexcept {
  shutdown_call(pool, run_state::stop, unstarted).finish();
}

void shutdown_and_notify(pool_core& pool, std::chrono::nanoseconds grace,
                         const std::shared_ptr<completion_callback>& terminated) {
  pool.home().check();
  const time_point deadline = after(os::now(), grace);
  const auto pin = pool.pin();  // Whoever learns of the termination may destroy the pool.
  shut_down(pool);
  const std::uint64_t ticket =
      pool.update([&](scheduler& state) { return state.add_termination_callback(terminated); });
  if (ticket == 0) return terminated->deliver({});
  try {
    pool.deadlines().set(deadline, [&pool, ticket] { end_grace(pool, ticket); });
  } catch (...) {
    if (pool.update([=](scheduler& state) { return state.take_termination_callback(ticket); })) throw;
  }
}

}  // namespace millrace::detail
