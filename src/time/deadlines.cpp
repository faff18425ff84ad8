#include "time/deadlines.hpp"

#include "core/pool/preparing.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <optional>

namespace millrace::detail {

namespace {

/// Ends its task with `Reason`.
template <drop_reason Reason>
class task_timer final : public timer {
 public:
  explicit task_timer(task_record& record) noexcept : timer(timer_clock::pool), record_(record) {}

  void expire(task_owner& pool) noexcept override {
    if constexpr (Reason == drop_reason::timed_out) {
      record_.time_out(pool, pool.describe());
    } else {
      record_.drop(Reason, pool.describe());
    }
  }
  void retain() noexcept override { record_.retain(); }
  void release() noexcept override { record_.release(); }

 private:
  task_record& record_;
};

class task_deadlines final : public task_hook_of<task_deadlines> {
 public:
  explicit task_deadlines(task_record& record) noexcept : expiry_(record), timeout_(record) {}

  /// Counts the lengths of time in `options` from `start`, which is `never` if that is not yet known.
  void set(pool_core& pool, const task_options& options, time_point start) noexcept {
    const auto end_of = [start](const auto& length) {
      return length ? after(start, std::max(*length, std::chrono::nanoseconds::zero())) : never;
    };
    clock_ = &pool.clock();
    times_out_ = std::min(end_of(options.timeout), options.deadline.value_or(never));
    expires_ = end_of(options.max_wait) < times_out_ ? end_of(options.max_wait) : never;
    pool.timers().set(expiry_, expires_);
    pool.timers().set(timeout_, times_out_);
  }

 private:
  void submitted(task_record& record, task_owner& pool, std::optional<time_point> due) noexcept override {
    record.is_exposed = true;
    set(pool_core::of(pool), record.extras_if_any()->options,
        std::max(pool.clock().now(), due.value_or(time_point::min())));
  }

  [[nodiscard]] drop_reason reason_to_drop() const noexcept override {
    if (clock_ == nullptr || !clock_->has_reached(std::min(expires_, times_out_))) return drop_reason::none;
    return expires_ != never ? drop_reason::expired : drop_reason::timed_out;
  }

  [[nodiscard]] time_point deadline() const noexcept override { return times_out_; }

  bool run_ended(task_record& record, task_owner& pool, std::exception_ptr& /*error*/) noexcept override {
    if (pool.clock().has_reached(times_out_)) record.time_out(pool, pool.describe());
    return false;
  }

  void left_pool(task_record& /*record*/, task_owner& pool) noexcept override {
    pool_core::of(pool).timers().cancel(expiry_);
    pool_core::of(pool).timers().cancel(timeout_);
  }

  const pool_clock* clock_ = nullptr;
  time_point expires_ = never;  // Only if that comes before the timeout.
  time_point times_out_ = never;
  task_timer<drop_reason::expired> expiry_;
  task_timer<drop_reason::timed_out> timeout_;
};

}  // namespace

void deadline_service::prepare(task& work) {
  task_record* record = task_access::record(work);
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  if (extras != nullptr && has_deadline(extras->options)) ensure_hook<task_deadlines>(*record, *record);
}

void start_deadlines(pool_core& pool, task_record& record, time_point now) noexcept {
  if (auto* deadlines = hook_of<task_deadlines>(record))
    deadlines->set(pool, record.extras_if_any()->options, now);
}

}  // namespace millrace::detail
