// The scheduler's events for the coroutine tasks of a pool that closes. After a stop, its workers stay to
// resume those that it has cancelled, and run nothing else.

#include "scheduler/scheduler.hpp"

namespace millrace::detail {

void scheduler::begin_unwinding() noexcept {
  if (unwinding_ends_ != never) return;
  cancels_coroutines_ = true;
  unwinding_ends_ = os::now() + time_to_unwind;
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    workers_.is_in_last_job(workers_[index]) = workers_.status(index) == worker_status::running;
  }
  last_jobs_ = counts()[worker_status::running];
}

/// The job that a worker had at the stop may be a coroutine's step, or may have kept the workers from them,
/// so their time starts anew.
void scheduler::last_job_ended(const worker& self) noexcept {
  if (!std::exchange(workers_.is_in_last_job(self), false)) return;
  extend_unwinding();
  if (--last_jobs_ == 0) effects_.unpark_all = true;
}

void scheduler::extend_unwinding() noexcept {
  if (state() == run_state::stop && unwinding_ends_ != time_point::min())
    unwinding_ends_ = os::now() + time_to_unwind;
}

bool scheduler::is_unwinding() const noexcept {
  return state() == run_state::stop && coroutines_.any_started() &&
         (last_jobs_ != 0 || os::now() < unwinding_ends_);
}

coroutine_end scheduler::remove_coroutine(task_record& record) noexcept {
  if (!coroutines_.remove_started(record)) return coroutine_end::counted;
  extend_unwinding();
  if (state() == run_state::stop && !coroutines_.any_started()) effects_.unpark_all = true;
  return cancels_coroutines_ ? coroutine_end::cancelled : coroutine_end::own;
}

std::vector<record_ptr<>> scheduler::cancel_coroutines() {
  if (state() >= run_state::stop) return {};
  cancels_coroutines_ = true;
  return coroutines_.all_started();
}

}  // namespace millrace::detail
