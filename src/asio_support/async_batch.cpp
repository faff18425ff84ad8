// Follows the tasks of `async_invoke_all` and `async_invoke_any` without a thread.

#include "asio_support/strand_state.hpp"
#include "core/pool/dropping.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/supervision.hpp"

#include <millrace/detail/batch_record.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

/// The first success (for `any`), refusal, timeout or cancellation decides the outcome and cancels the rest.
/// That outcome is published once the last member has ended.
class running_batch : public std::enable_shared_from_this<running_batch> {
 public:
  running_batch(pool_core& pool, task_record& whole, batch_plan& plan)
      : pool_(pool.weak_from_this()),
        whole_(&whole),
        plan_(plan),
        stop_(whole.stop_token()),
        unfinished_(plan.members.size() + 1) {
    members_.reserve(plan.members.size());
    for (const task& work : plan.members) members_.emplace_back(*this, *task_access::record(work));
  }

  void start(pool_core& pool, const std::function<void(task&)>& submit) noexcept {
    self_ = shared_from_this();
    strand_coroutine* coroutine = current_coroutine();
    await_role role = coroutine != nullptr ? coroutine->pass_role_to_parts(*whole_) : await_role::callback;
    if (plan_.goal == batch_goal::any || plan_.timeout != std::chrono::nanoseconds::max())
      role = std::min(role, await_role::optional);
    for (member& next : members_) {
      note_awaited(*next.record, role);
      next.record->listen(next);
    }
    on_stop_.emplace(stop_, cancel_batch{self_});
    try {
      set_alarm(pool);
      for (task& work : plan_.members) {
        submit(work);
        if (!count_submitted()) break;
      }
    } catch (...) {
      decide(std::current_exception());
    }
    // Cancel the members that were never submitted. Only this thread writes submitted_.
    for (std::size_t index = submitted_; index < members_.size(); ++index) members_[index].record->cancel();
    end_part(false);
  }

 private:
  struct member final : record_listener {
    member(running_batch& all, task_record& watched) noexcept : batch(&all), record(&watched) {}
    void on_ready(bool on_worker) override { batch->member_ended(*this, on_worker); }

    running_batch* batch;
    record_ptr record;
  };

  struct cancel_batch {
    void operator()() const noexcept {
      if (const auto live = batch.lock()) live->decide(aborted_error());
    }
    std::weak_ptr<running_batch> batch;
  };

  void set_alarm(pool_core& pool) {
    if (plan_.timeout == std::chrono::nanoseconds::max()) return;
    const bool fails = plan_.goal == batch_goal::any;
    alarm_ = pool.timers().set_alarm(after(os::now(), plan_.timeout), [batch = weak_from_this(), fails] {
      if (const auto live = batch.lock())
        live->decide(fails ? error_of(drop_reason::timed_out, {}) : nullptr);
    });
  }

  /// Returns false if the outcome has been decided. No other thread cancels a member during its submission.
  bool count_submitted() noexcept {
    const std::lock_guard lock(guard_);
    if (!decided_) ++submitted_;
    return !decided_;
  }

  void member_ended(const member& ended, bool on_worker) {
    if (plan_.goal == batch_goal::any && ended.record->succeeded()) decide(nullptr, &ended);
    end_part(on_worker);
  }

  void decide(std::exception_ptr error, const member* winner = nullptr) noexcept {
    std::unique_lock lock(guard_);
    if (std::exchange(decided_, true)) return;
    error_ = std::exchange(error, nullptr);
    winner_ = winner;
    std::size_t index = submitted_;
    lock.unlock();
    // Cancel in reverse order, so that a worker freed by one cancellation cannot start the next task.
    while (index-- != 0) members_[index].record->cancel();
  }

  void end_part(bool on_worker) {
    std::unique_lock lock(guard_);
    if (--unfinished_ != 0) return;
    decided_ = true;
    lock.unlock();

    const auto self = std::move(self_);
    if (const auto pool = pool_.lock()) pool->timers().cancel(alarm_);
    if (error_ && plan_.goal == batch_goal::all) {
      for (const member& next : members_) report_unheard(*next.record, pool_.lock().get());
    }
    plan_.chosen =
        winner_ != nullptr ? static_cast<std::size_t>(winner_ - members_.data()) : members_.size() - 1;
    std::exception_ptr error = error_ ? std::exchange(error_, nullptr) : whole_->run_body();
    whole_->destroy_body();
    whole_->finish(std::move(error), on_worker);
  }

  const std::weak_ptr<pool_core> pool_;
  const record_ptr whole_;
  batch_plan& plan_;
  const std::stop_token stop_;

  // Set by start(), and then used by the last call of end_part().
  std::vector<member> members_;
  std::shared_ptr<running_batch> self_;
  std::optional<stop_callback<cancel_batch>> on_stop_;
  alarm_ptr alarm_;

  spin_lock guard_;         // Guards all below.
  std::size_t unfinished_;  // The members, plus one for start().
  std::size_t submitted_ = 0;
  bool decided_ = false;
  std::exception_ptr error_;
  const member* winner_ = nullptr;
};

}  // namespace

void start_batch(pool_core& pool, task whole, batch_plan& plan,
                 const std::function<void(task&)>& submit) noexcept {
  const auto pin = pool.pin();  // Whoever sees a member's effects may destroy the pool.
  task_record& record = *task_access::record(whole);
  std::shared_ptr<running_batch> batch;
  try {
    batch = std::make_shared<running_batch>(pool, record, plan);
  } catch (const std::bad_alloc&) {
    fail_submission(pool, std::move(whole), std::current_exception());
    return;
  }
  if (record.claim()) batch->start(pool, submit);
}

}  // namespace millrace::detail
