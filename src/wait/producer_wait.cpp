#include "wait/producer_wait.hpp"

#include "core/pool/backpressure.hpp"
#include "core/task/outcomes.hpp"
#include "wait/waiting.hpp"

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace millrace::detail {

namespace {

class blocked_producer final : public completion_callback, wait_subject {
 public:
  /// `record` may be null.
  explicit blocked_producer(record_ptr record) noexcept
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

  /// Times its own wait, so that it needs no timer thread.
  error_code wait(pool_core& pool, time_point real_deadline, drop_reason if_late) {
    deadline = real_deadline;
    const std::exception_ptr deadlock = wait_for(*this);
    if (!can_go_on()) {
      stop_waiting_for_room(pool, *this, if_late);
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

  void list_tasks(std::vector<record_ptr>& tasks, std::size_t /*most*/) override {
    if (record_) tasks.push_back(record_);
  }

  const record_ptr record_;
  mutable spin_lock guard_;  // Guards `outcome_`, and so publishes `error_`.
  std::optional<error_code> outcome_;
  std::exception_ptr error_;
};

}  // namespace

void block_until_admitted(pool_core& pool, task& work, std::chrono::nanoseconds timeout,
                          time_point cancel_at) {
  // Two pools may be waiting for room in each other, and a spare can run only a task that has a record.
  if (this_task_context().pool != nullptr) ensure_record(work);
  const record_ptr record = task_access::record(work);
  const bool has_future = record && record->has_future;
  const time_point deadline = after(os::now(), timeout);

  blocked_producer producer(record);
  // No ownership is needed: this thread stays here until the outcome is delivered.
  const std::shared_ptr<completion_callback> unowned(std::shared_ptr<void>(), &producer);
  wait_for_room(pool, work, unowned, std::chrono::nanoseconds::max());
  const error_code outcome = cancel_at < deadline ? producer.wait(pool, cancel_at, drop_reason::cancelled)
                                                  : producer.wait(pool, deadline, drop_reason::saturated);

  // If the task has a future, a timeout or a cancellation goes there, and is not thrown as a refusal.
  const bool refused = outcome == errc::saturated || outcome == errc::shut_down || outcome == errc::no_thread;
  if (record && !has_future && outcome == code_of(drop_reason::timed_out))
    std::rethrow_exception(record->timeout_error());
  if (refused || (outcome && !has_future)) std::rethrow_exception(error_of(outcome, pool.describe()));
}

}  // namespace millrace::detail
