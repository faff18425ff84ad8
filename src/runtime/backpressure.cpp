#include "runtime/backpressure.hpp"

#include "runtime/departure.hpp"
#include "runtime/permit.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/turns.hpp"
#include "tasks/outcomes.hpp"
#include "wait/waiting.hpp"

#include <concepts>
#include <mutex>
#include <optional>
#include <system_error>
#include <tuple>
#include <utility>

namespace millrace::detail {
namespace {

void deliver(pool_core& pool, const waiter& told, error_code outcome) noexcept {
  pool.deadlines().cancel(told.patience);
  if (told.admitted) pool.reports().guard([&] { told.admitted->deliver(outcome); });
}

void reject_waiter(pool_core& pool, waiter refused, drop_reason reason) noexcept {
  task_record* record = task_access::record(refused.work);
  if (record != nullptr && record->reason() != drop_reason::none) reason = record->reason();
  if (record != nullptr && !refused.admitted) report_loss_to_group(*record, reason, pool.describe());
  drop_rejected(pool, std::move(refused.work), reason);
  deliver(pool, refused, code_of(reason));
}

/// For the exception that is being handled.
void fail_waiter(pool_core& pool, waiter failed) noexcept {
  const std::exception_ptr error = std::current_exception();
  const bool rethrown = failed.admitted && failed.admitted->take_exception(error);
  if (!fail_submission(pool, std::move(failed.work), error) && !rethrown) pool.report(error);
  deliver(pool, failed, code_of(drop_reason::cancelled));
}

void admit_waiter(pool_core& pool, waiter entering, permit found) noexcept {
  if (!found) return reject_waiter(pool, std::move(entering), found.refusal());
  try {
    if (found.send(entering.work)) return deliver(pool, entering, {});
    found.release();
    reject_waiter(pool, std::move(entering), drop_reason::cancelled);
  } catch (...) {
    fail_waiter(pool, std::move(entering));
  }
}

/// `ticket` is called under the lock.
void stop_waiting(pool_core& pool, std::invocable auto ticket, drop_reason reason) noexcept {
  if (auto leaving = pool.update([&](scheduler& state) { return state.remove_waiter(ticket()); })) {
    reject_waiter(pool, std::move(*leaving), reason);
  }
}

void limit_wait(pool_core& pool, std::uint64_t ticket, time_point real_deadline) noexcept {
  try {
    const alarm_id alarm = pool.deadlines().set(real_deadline, [&pool, ticket] {
      stop_waiting(pool, [ticket] { return ticket; }, drop_reason::saturated);
    });
    if (!pool.update([&](scheduler& state) { return state.set_patience(ticket, alarm); })) {
      pool.deadlines().cancel(alarm);
    }
  } catch (...) {
    if (auto leaving = pool.update([=](scheduler& state) { return state.remove_waiter(ticket); })) {
      fail_waiter(pool, std::move(*leaving));
    }
  }
}

class blocked_producer final : public completion_callback, wait_subject {
 public:
  /// `record` may be null.
  explicit blocked_producer(record_ptr<> record) noexcept
      : wait_subject(wait_kind::room), record_(std::move(record)) {}

  void deliver(error_code outcome) override {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    outcome_ = outcome;
    wake.add(wakeup);
  }

  bool take_exception(const std::exception_ptr& error) noexcept override {
    error_ = error;
    return true;
  }

  /// Times its own wait, so that it needs no deadline thread.
  error_code wait(pool_core& pool, time_point real_deadline, drop_reason if_late) {
    deadline = real_deadline;
    const std::exception_ptr deadlock = wait_for(*this);
    if (!can_go_on()) {
      stop_waiting(pool, [this] { return ticket; }, if_late);
      deadline = never;
      may_throw = false;
      std::ignore = wait_for(*this);
    }
    if (error_ || deadlock) std::rethrow_exception(error_ ? std::exchange(error_, nullptr) : deadlock);
    return outcome_.value_or(error_code());
  }

 private:
  [[nodiscard]] bool can_go_on() const noexcept override {
    const std::lock_guard lock(guard_);
    return outcome_.has_value();
  }

  void list_tasks(std::vector<record_ptr<>>& tasks) override {
    if (record_) tasks.push_back(record_);
  }

  const record_ptr<> record_;
  mutable spin_lock guard_;  // Guards the next, and so publishes `error_`.
  std::optional<error_code> outcome_;
  std::exception_ptr error_;
};

}  // namespace

void admit_waiters(pool_core& pool) noexcept {
  const pool_core* outer = std::exchange(this_thread().admitting_to, &pool);
  bool blocked = false;
  while (const auto coroutine = pool.update([&](scheduler& state) { return state.next_waiter(blocked); })) {
    std::optional<waiter> first;
    permit found = acquire_permit_for_waiter(pool, *coroutine, first);
    blocked = found.refusal() == drop_reason::saturated;
    if (first) admit_waiter(pool, std::move(*first), std::move(found));
  }
  this_thread().admitting_to = outer;
}

void tell_admitted(pool_core& pool, const waiter& entering) noexcept { deliver(pool, entering, {}); }

void reject_waiters(pool_core& pool) noexcept {
  std::uint64_t ticket = 0;
  while (auto first = pool.update([&](scheduler& state) { return state.remove_closed_out_waiter(ticket); })) {
    reject_waiter(pool, std::move(*first), drop_reason::shut_down);
  }
}

void wait_for_room(pool_core& pool, task& work, const std::shared_ptr<completion_callback>& admitted,
                   std::chrono::nanoseconds patience, bool outlasts_shutdown) {
  const time_point deadline =
      patience == std::chrono::nanoseconds::max() ? never : after(os::now(), patience);
  try {
    if (deadline != never) pool.deadlines().start();
  } catch (const std::system_error&) {
    return reject_waiter(pool, {std::move(work), admitted, {}}, drop_reason::no_thread);
  }

  const bool stays = outlasts_shutdown || is_member(pool, task_access::record(work));
  bool open = true;
  const std::uint64_t ticket = pool.update([&](scheduler& state) {
    open = state_for(state.state(), stays) == run_state::running;
    return state.add_waiter(work, admitted, pool, stays);
  });
  if (ticket == 0) {
    reject_waiter(pool, {std::move(work), admitted, {}},
                  open ? drop_reason::saturated : drop_reason::shut_down);
  } else if (deadline != never) {
    limit_wait(pool, ticket, deadline);
  }
}

void block_for_room(pool_core& pool, task& work, std::chrono::nanoseconds patience, time_point cancel_at) {
  // Two pools may be waiting for room in each other, and a spare can run only a task that has a record.
  if (this_task_context().pool != nullptr && task_access::record(work) == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  task_record* record = task_access::record(work);
  const bool has_future = record != nullptr && record->has_future;
  const auto kept = record != nullptr ? record_ptr(*record) : record_ptr();
  const time_point deadline = after(os::now(), patience);
  blocked_producer producer(kept);
  // Nothing need own it: this thread stays here until it has been told.
  const std::shared_ptr<completion_callback> unowned(std::shared_ptr<void>(), &producer);
  wait_for_room(pool, work, unowned, std::chrono::nanoseconds::max());
  const error_code outcome = cancel_at < deadline ? producer.wait(pool, cancel_at, drop_reason::cancelled)
                                                  : producer.wait(pool, deadline, drop_reason::saturated);
  // A deadline or a cancellation is the task's outcome, and no refusal, where there is a future to hold it.
  const bool refused = outcome == errc::saturated || outcome == errc::shut_down || outcome == errc::no_thread;
  if (kept && !has_future && outcome == code_of(drop_reason::timed_out))
    std::rethrow_exception(kept->timeout_error());
  if (refused || (outcome && !has_future)) std::rethrow_exception(error_of(outcome, pool.describe()));
}

void remove_ended_waiter(pool_core& pool, task_record& record) noexcept {
  stop_waiting(pool, [&] { return record.position.load(relaxed); }, record.reason());
}

void stop_waiting_for_room(pool_core& pool, const completion_callback& admitted) noexcept {
  stop_waiting(pool, [&] { return admitted.ticket; }, drop_reason::cancelled);
}

}  // namespace millrace::detail
