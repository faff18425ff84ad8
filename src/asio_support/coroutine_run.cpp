// One run of a coroutine task, which goes on after its function has returned.

#include "asio_support/coroutine_tasks.hpp"
#include "asio_support/strand_state.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/execution.hpp"
#include "core/pool/outstanding_work.hpp"
#include "core/pool/permits.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/running.hpp"
#include "core/task/supervision.hpp"
#include "wait/inside_wait.hpp"

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace millrace::detail {

namespace {

/// A run ends when both its launch and its coroutine have, on whichever thread is last.
class coroutine_run final : public resumable_task {
 public:
  explicit coroutine_run(task_record& record) noexcept : entry_{record} {}

  static coroutine_run& of(const task_record& record) noexcept {
    return static_cast<coroutine_run&>(known_hook<resumable_task>(record));
  }

  [[nodiscard]] pool_core* host() const noexcept { return pool_core::of(host_.get()); }

  void started(const strand_ptr& strand) noexcept {
    strand->coroutine()->introduce(entry_.record, began_);
    if (host_) {
      // Nothing holds off a stopped pool's termination for another thread, and that releases what it finds
      // started.
      if (this_worker(*host()) == nullptr) release_worker_permits(*host(), entry_.record);
      service_of<coroutine_tasks>(*host()).add(entry_);
      is_outstanding_work_ = strand->coroutine()->is_guest();
      if (is_outstanding_work_) begin_work(*host());
    }
    has_started_ = true;
    unfinished_parts_.store(2, relaxed);
    strand->coroutine()->set_record(&entry_.record);
    exchange_strand(strand);
    entry_.record.announce_move();
  }

  /// Returns the exception that nobody has taken, if the task is in no pool.
  std::exception_ptr returned(std::exception_ptr error, bool on_worker) {
    exchange_strand(nullptr)->coroutine()->set_record(nullptr);
    leave_frames();
    const locals_frame no_values(local_values{});
    error_ = std::move(error);
    return finish_part(on_worker);
  }

 private:
  void submitted(task_record& /*record*/, task_owner& pool,
                 std::optional<time_point> /*due*/) noexcept override {
    service_of<coroutine_tasks>(pool_core::of(pool)).expect_one();
  }

  bool launch(task_record& record, task_owner* pool, observed_run* observed) override {
    std::optional<locals_frame> no_values;
    if (pool != nullptr) {
      host_ = pool->pin();
      began_ = now_if_measured(*host());
      // What an observer sets lasts until the coroutine ends, and must not stay on this thread.
      if (inheritable_scopes() != 0 || observed != nullptr) no_values.emplace(local_values{});
    }
    unfinished_parts_.store(1, relaxed);
    launch_error_ = run_in_frame(record, pool, observed);
    if (pool != nullptr && this_worker(*host()) != nullptr) release_worker_permits(*host(), record);
    if (auto escaped = finish_part(pool != nullptr)) std::rethrow_exception(std::move(escaped));
    return true;
  }

  task_needs needs(std::size_t most) override {
    task_needs needs{.strand = strand()};
    if (!needs.strand) return needs;
    if (needs.strand->watch()) needs.lacks = obstacle::thread;
    needs.suspended = needs.strand->coroutine()->suspended();
    needs.strand->coroutine()->list_awaited(needs, most);
    return needs;
  }

  [[nodiscard]] std::optional<suspension> suspended() const noexcept override {
    const std::lock_guard lock(guard_);
    return strand_ ? strand_->coroutine()->suspended() : std::nullopt;
  }

  bool resume_here(pool_core& pool) noexcept override {
    const strand_ptr steps = strand();
    if (!steps || !steps->watch()) return false;
    const inside_wait nested(pool);
    bool ran = true;
    pool.reports().guard([&] { ran = steps->try_run(); });
    return ran;
  }

  void after_steps_in_wait(pool_core& pool) noexcept override { strand_state::drop_stale_tickets(pool); }

  /// Null unless it has started and not ended.
  [[nodiscard]] strand_ptr strand() const noexcept {
    const std::lock_guard lock(guard_);
    return strand_;
  }

  strand_ptr exchange_strand(strand_ptr replacement) noexcept {
    const std::lock_guard lock(guard_);
    return std::exchange(strand_, std::move(replacement));
  }

  /// A completion handler that runs on this thread is no part of the task.
  void leave_frames() const noexcept {
    for (task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
      if (frame->record != &entry_.record || frame->role == frame_role::runs_body) continue;
      frame->pool_stop.reset();
      if (frame->marked_by != 0) entry_.record.unmark_blocked(frame->marked_by);
      frame->record = nullptr;
    }
  }

  std::exception_ptr finish_part(bool on_worker) {
    // Whoever is last sees what the other wrote.
    if (unfinished_parts_.fetch_sub(1, acq_rel) != 1) return nullptr;
    std::exception_ptr error = std::exchange(error_, nullptr);
    if (launch_error_) error = std::exchange(launch_error_, nullptr);
    const bool was_started = std::exchange(has_started_, false);
    const auto pool = std::move(host_);
    if (!pool)
      return finish_detached(entry_.record, unless_plain_cancellation(entry_.record, std::move(error)),
                             on_worker);
    const bool has_work = std::exchange(is_outstanding_work_, false);
    // A completion handler is no part of the task that waits further up this stack.
    end_in(pool_core::of(*pool), was_started, std::move(error), on_worker && !this_thread().inside_wait);
    if (has_work) end_work(pool_core::of(*pool));
    return nullptr;
  }

  void end_in(pool_core& pool, bool was_started, std::exception_ptr error, bool on_worker) noexcept {
    task_record& record = entry_.record;
    auto& coroutines = service_of<coroutine_tasks>(pool);
    const coroutine_end end = was_started ? coroutines.remove(entry_) : coroutine_end::own;
    if (end == coroutine_end::counted) {
      // A guest goes on after its pool has terminated, and may end before that has told its supervisor.
      report_abandonment(record, pool.describe());
      if (!is_aborted(error)) error = offer_to_supervisor(record, std::move(error));
    }
    if (end == coroutine_end::counted || (end == coroutine_end::cancelled && is_aborted(error))) {
      if (end != coroutine_end::counted) notify_about(pool, record, &observer::after_execute, error);
      record.destroy_body(end != coroutine_end::counted ? &pool : nullptr);
      if (end != coroutine_end::counted) coroutines.count_abandoned(record);
      pool.reports().guard([&] { record.finish(record.is_repeating ? nullptr : std::move(error), false); });
      return;
    }
    error = unless_plain_cancellation(record, std::move(error));
    notify_about(pool, record, &observer::after_execute, error);
    coroutines.count_run(error != nullptr, now_if_measured(pool) - began_);
    conclude(pool, record, std::move(error), on_worker);
  }

  started_coroutine entry_;
  atomic<int> unfinished_parts_{0};
  bool has_started_ = false;
  bool is_outstanding_work_ = false;  // Any other coroutine holds off termination through its executor.
  std::exception_ptr launch_error_, error_;
  std::shared_ptr<task_owner> host_;
  time_point began_ = never;

  mutable spin_lock guard_;  // Guards the next.
  strand_ptr strand_;
};

}  // namespace

void make_coroutine_task(task_record& record) {
  record.extras().add(std::make_unique<coroutine_run>(record));
  record.is_resumable = true;
}

pool_core* coroutine_host(task_record& record) noexcept { return coroutine_run::of(record).host(); }

void coroutine_started(task_record& record, const strand_ptr& strand) {
  coroutine_run::of(record).started(strand);
}

void coroutine_ended(task_record& record, std::exception_ptr error, bool on_worker) {
  const std::exception_ptr escaped = coroutine_run::of(record).returned(std::move(error), on_worker);
  // It ran on a bounded strand, where it is a handler.
  const task_owner* pool = this_task_context().pool;
  if (escaped && on_worker && pool != nullptr) pool->report(escaped, identity_of(record));
}

}  // namespace millrace::detail
