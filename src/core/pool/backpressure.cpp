#include "core/pool/backpressure.hpp"

#include "core/pool/admission.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/preparing.hpp"
#include "core/task/supervision.hpp"

#include <concepts>
#include <cstdint>
#include <exception>
#include <optional>
#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

void deliver(pool_core& pool, const waiter& told, error_code outcome) noexcept {
  pool.timers().cancel(told.timeout);
  if (told.admitted) pool.reports().guard([&] { told.admitted->deliver(outcome); });
}

/// Tells a producer of a refusal once whoever has ended its task has destroyed the function. Deletes itself.
class later_refusal final : public record_listener, public recycled {
 public:
  later_refusal(std::shared_ptr<completion_callback> producer, error_code outcome) noexcept
      : producer_(std::move(producer)), outcome_(outcome) {}

  void on_ready(bool /*on_worker*/) override {
    const std::unique_ptr<later_refusal> self(this);
    producer_->deliver(outcome_);
  }

 private:
  std::shared_ptr<completion_callback> producer_;
  error_code outcome_;
};

/// Fails the waiter with the current exception. Call from a `catch` block.
void fail_waiter(pool_core& pool, waiter failed) noexcept {
  const std::exception_ptr error = std::current_exception();
  const bool rethrown = failed.admitted && failed.admitted->take_exception(error);
  if (!fail_submission(pool, std::move(failed.work), error) && !rethrown) pool.report(error);
  deliver(pool, failed, code_of(drop_reason::cancelled));
}

void admit_waiter(pool_core& pool, waiter entering, reservation found) noexcept {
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
    const alarm_ptr timeout = pool.timers().set_alarm(
        real_deadline, [&pool, ticket] { stop_waiting_for_room(pool, ticket, drop_reason::saturated); });
    if (!pool.update([&](scheduler& state) { return state.set_waiter_timeout(ticket, timeout); })) {
      pool.timers().cancel(timeout);
    }
  } catch (...) {
    if (auto leaving = pool.update([=](scheduler& state) { return state.remove_waiter(ticket); })) {
      fail_waiter(pool, std::move(*leaving));
    }
  }
}

}  // namespace

void reject_waiter(pool_core& pool, waiter refused, drop_reason reason) noexcept {
  const record_ptr record = task_access::record(refused.work);
  if (record != nullptr && record->reason() != drop_reason::none) reason = record->reason();
  if (record != nullptr && !refused.admitted) report_loss(*record, reason, pool.describe());
  drop_rejected(pool, std::move(refused.work), reason);
  if (refused.admitted && record != nullptr && !record->ready()) {
    pool.reports().guard([&] {
      auto later = std::make_unique<later_refusal>(refused.admitted, code_of(reason));
      if (!record->listen(*later)) return;
      static_cast<void>(later.release());  // NOLINT(bugprone-unused-return-value)
      refused.admitted = nullptr;
    });
  }
  deliver(pool, refused, code_of(reason));
}

void admit_waiters(pool_core& pool) noexcept {
  const pool_core* outer = std::exchange(this_thread().admitting_to, &pool);
  bool blocked = false;
  while (pool.update([&](scheduler& state) { return state.has_waiter_to_admit(blocked); })) {
    std::optional<waiter> first;
    reservation found = reserve_for_waiter(pool, first);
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
                   std::chrono::nanoseconds timeout, bool even_after_shutdown) {
  const time_point deadline = timeout == std::chrono::nanoseconds::max() ? never : after(os::now(), timeout);
  try {
    if (deadline != never) pool.timers().start();
  } catch (const std::system_error&) {
    return reject_waiter(pool, {std::move(work), admitted, {}}, drop_reason::no_thread);
  }

  const bool stays = even_after_shutdown || outlasts_shutdown(pool, task_access::record(work));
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

void remove_ended_waiter(pool_core& pool, task_record& record) noexcept {
  stop_waiting(pool, [&] { return record.position.load(relaxed); }, record.reason());
}

void stop_waiting_for_room(pool_core& pool, const completion_callback& admitted,
                           drop_reason reason) noexcept {
  stop_waiting(pool, [&] { return admitted.ticket; }, reason);
}

void stop_waiting_for_room(pool_core& pool, std::uint64_t ticket, drop_reason reason) noexcept {
  stop_waiting(pool, [ticket] { return ticket; }, reason);
}

void stop_waiting_for_room(pool_core& pool, const completion_callback& admitted) noexcept {
  stop_waiting_for_room(pool, admitted, drop_reason::cancelled);
}

}  // namespace millrace::detail
