#include "core/pool/shutdown.hpp"

#include "base/unfinished_work.hpp"
#include "core/pool/backpressure.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/spawning.hpp"
#include "core/task/outcomes.hpp"

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

void abandon(pool_core& pool, task work, std::vector<task>* unstarted) noexcept {
  const task_record* record = task_access::record(work);
  if (unstarted == nullptr || (record != nullptr && record->is_repeating)) {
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
  queue_pending_runnable(pool);
  // Wait for reservations too: their submitters came before the stop, and their tasks are on the way.
  for (backoff pause; tasks.synced_size() != 0;) {
    if (task next; tasks.try_pop(next)) {
      abandon(pool, std::move(next), unstarted);
    } else {
      pause.wait();
    }
  }
}

/// Call after abandon_queued(): the queue has each limit's earlier tasks. A stopped pool releases no more.
void abandon_held(pool_core& pool, std::vector<task>* unstarted) noexcept {
  for (backoff pause;;) {
    std::unique_lock lock(pool.held());
    if (pool.held().size() == 0) return;
    task next = pool.held().pop();
    lock.unlock();
    next ? abandon(pool, std::move(next), unstarted) : pause.wait();
  }
}

void abandon_delayed(pool_core& pool, time_point due_by, std::vector<task>* unstarted) noexcept {
  const auto pop = [due_by](scheduler& state) { return state.pop_delayed(due_by); };
  for (job first = pool.update(pop); first.work; first = pool.update(pop)) {
    abandon(pool, std::move(first.work),
            first.due == delayed_tasks::cancelled_by_shutdown ? nullptr : unstarted);
  }
}

/// Advances the run state, then delays termination while the caller drops tasks.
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

  /// Reentrant: the destructor of a dropped task may wait for a task that has yet to be dropped, and that
  /// wait calls finish() again.
  void finish() noexcept override {
    if (!stops_) return abandon_delayed(*pool_, delayed_tasks::cancelled_by_shutdown, nullptr);
    pool_->stop_requests().request_stop();
    for (pool_service* service : pool_->services()) service->stop_requested();
    spawn_for(*pool_, spawn_cause::after_stop);
    abandon_queued(*pool_, unstarted_);
    abandon_held(*pool_, unstarted_);
    abandon_delayed(*pool_, never, unstarted_);
  }

  /// Visits the shutdown calls on `pool` that this thread is inside.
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
  for (pool_service* service : pool.services()) service->after_shutdown();
}

void stop_now(pool_core& pool, std::vector<task>* unstarted) noexcept {
  shutdown_call(pool, run_state::stop, unstarted).finish();
}

void shutdown_and_notify(pool_core& pool, std::chrono::nanoseconds grace,
                         const std::shared_ptr<completion_callback>& terminated) {
  pool.process().check();
  const time_point deadline = after(os::now(), grace);
  const auto pin = pool.pin();  // Whoever learns of the termination may destroy the pool.
  shut_down(pool);
  const std::uint64_t ticket =
      pool.update([&](scheduler& state) { return state.add_termination_callback(terminated); });
  if (ticket == 0) return terminated->deliver({});
  try {
    pool.timers().set_alarm(deadline, [&pool, ticket] { end_grace(pool, ticket); });
  } catch (...) {
    if (pool.update([=](scheduler& state) { return state.take_termination_callback(ticket); })) throw;
  }
}

}  // namespace millrace::detail
