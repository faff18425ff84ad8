#include "admission/departure.hpp"
#include "pool_core.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "workers/execution.hpp"
#include "workers/thread_context.hpp"

#include <millrace/detail/task_access.hpp>

#include <future>
#include <mutex>

namespace millrace::detail {

task_record::task_record() noexcept = default;
task_record::~task_record() = default;

record_extras& task_record::extras() {
  if (!extras_) extras_ = std::make_unique<record_extras>();
  return *extras_;
}

bool task_record::listen(record_listener& listener) noexcept {
  const std::lock_guard lock(guard_);
  if (ready_.load(relaxed)) return false;
  // They are told in the order in which they came.
  record_listener** last = &listeners_;
  while (*last != nullptr) last = &(*last)->next_;
  *last = &listener;
  return true;
}

bool task_record::forget(record_listener& listener) noexcept {
  const std::lock_guard lock(guard_);
  for (record_listener** link = &listeners_; *link != nullptr; link = &(*link)->next_) {
    if (*link == &listener) {
      *link = std::exchange(listener.next_, nullptr);
      return true;
    }
  }
  return false;
}

// Needs guard_. Returns those to tell once it is released.
record_listener* task_record::publish() noexcept {
  outcome_probe_.write();
  ready_.store(true, release);
  return std::exchange(listeners_, nullptr);
}

void task_record::tell(record_listener* listeners, bool on_worker, const pool_core* pool) {
  std::exception_ptr thrown;
  while (listeners != nullptr) {
    try {
      std::exchange(listeners, listeners->next_)->on_ready(on_worker);
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  if (!thrown) return;
  if (on_worker) std::rethrow_exception(thrown);
  // Asio could not allocate the completion, and has destroyed its handler.
  if (pool == nullptr) pool = task_frame::enclosing_pool();
  if (pool != nullptr) return pool->reports.uncaught(thrown);
  hooks({}, {}, {}).uncaught(thrown);
}

std::exception_ptr task_record::take_error() noexcept {
  outcome_probe_.read();
  // A series has any number of futures, and being cancelled or shut down is its ordinary end.
  if (is_series) return error_;
  if (std::exchange(taken_, true)) {
    try {
      throw std::future_error(std::future_errc::future_already_retrieved);
    } catch (...) {
      return std::current_exception();
    }
  }
  // Moved, so that the exception is freed by the thread that reads it.
  if (error_) return std::exchange(error_, nullptr);
  return reason_ == drop_reason::none ? nullptr : error_of(reason_, description_);
}

bool task_record::succeeded() const noexcept { return ready() && !error_ && reason_ == drop_reason::none; }

bool task_record::move_in(pool_core& pool, residence place) noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  home_ = &pool;
  residence_ = place;
  return true;
}

bool task_record::move_out(drop_reason reason, pool_description pool) noexcept {
  contested = true;
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  home_ = nullptr;
  parting_reason_ = reason;
  description_.swap(pool);
  return true;
}

bool task_record::waiting() noexcept {
  const std::lock_guard lock(guard_);
  return phase_ == phase::waiting;
}

bool task_record::done_waiting_in(const pool_core& pool) noexcept {
  const std::lock_guard lock(guard_);
  return phase_ != phase::waiting && home_ == &pool;
}

drop_reason task_record::reason() noexcept {
  const std::lock_guard lock(guard_);
  return reason_;
}

bool task_record::help() {
  pool_core* pool = this_thread().pool;
  if (pool == nullptr || is_coroutine || is_series) return false;
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting || home_ != pool || (extras_ && extras_->options.timeout)) return false;
  const residence place = residence_;
  lock.unlock();
  return run_awaited(*pool, *this, place);
}

bool task_record::claim() noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::running;
  return true;
}

bool task_record::claim_in_queue(const pool_core& pool) noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting || home_ != &pool || residence_ != residence::queue) return false;
  phase_ = phase::running;
  return true;
}

bool task_record::rearm() noexcept {
  const std::lock_guard lock(guard_);
  if (stop_requested_) return false;
  phase_ = phase::waiting;
  return true;
}

std::exception_ptr task_record::run_body() noexcept {
  const bool decorated = extras_ && extras_->decorated;
  std::exception_ptr error;
  try {
    if (decorated) {
      extras_->body_may_run.store(true);
      this_thread().frame->keep_wrappers = is_series;
      task_access::invoke(extras_->decorated);
    } else {
      invoke();
    }
  } catch (...) {
    error = std::current_exception();
  }
  if (!decorated) return error;

  this_thread().frame->keep_wrappers = false;
  const bool skipped = extras_->body_may_run.exchange(false);
  std::exception_ptr swallowed = std::exchange(extras_->body_error, nullptr);
  if (error || !has_future) return error;
  // The decoration returned, but the future may still have nothing to hold.
  if (skipped) return aborted_error();
  return swallowed && !has_value() ? swallowed : nullptr;
}

void task_record::destroy_body() noexcept {
  const task_frame inside(this, nullptr);  // A capture may be the scoped_periodic of this very task.
  if (extras_) extras_->decorated = {};
  destroy_function();
}

void task_record::finish(std::exception_ptr error, bool on_worker) {
  destroy_body();
  std::unique_lock lock(guard_);
  phase_ = phase::ended;
  if (ready_.load(relaxed)) {
    lock.unlock();
    return destroy_value();
  }
  error_ = std::exchange(error, nullptr);
  record_listener* listeners = publish();
  lock.unlock();
  tell(listeners, on_worker);
}

bool task_record::begin_drop(drop_reason reason, pool_description pool) noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::ended;
  reason_ = reason;
  description_.swap(pool);
  return true;
}

void task_record::end_drop(const pool_core* pool, std::exception_ptr error) noexcept {
  destroy_body();
  std::unique_lock lock(guard_);
  error_ = std::exchange(error, nullptr);
  record_listener* listeners = publish();
  lock.unlock();
  tell(listeners, false, pool);
}

bool task_record::drop(drop_reason reason, pool_description pool) noexcept {
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::ended;
  reason_ = reason == drop_reason::none ? parting_reason_ : reason;
  if (reason != drop_reason::none) description_.swap(pool);
  const std::shared_ptr<pool_core> home = home_ != nullptr ? home_->weak_from_this().lock() : nullptr;
  const residence place = residence_;
  lock.unlock();
  if (home) withdraw(*home, *this, place);
  end_drop(home.get());
  return true;
}

bool task_record::cancel() noexcept {
  const record_ptr keep(*this);  // The task's captures may own the caller's handle.
  if (!is_series && drop(drop_reason::cancelled)) return true;
  // The request comes first, so that a series cannot slip back to `waiting` behind the drop.
  const bool first_request = request_stop();
  if (is_series) drop(drop_reason::cancelled);
  return is_series && first_request;
}

void task_record::cut_short(drop_reason reason) noexcept {
  std::unique_lock lock(guard_);
  if (phase_ != phase::running || ready_.load(relaxed)) return;
  reason_ = reason;
  description_.reset();
  record_listener* listeners = publish();
  lock.unlock();
  request_stop();
  tell(listeners, false);
}

bool task_record::request_stop() noexcept {
  std::unique_lock lock(guard_);
  if (phase_ == phase::ended || std::exchange(stop_requested_, true)) return false;
  std::stop_source source = stop_;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  lock.unlock();
  source.request_stop();
  return true;
}

std::stop_token task_record::stop_token() {
  std::unique_lock lock(guard_);
  if (!stop_.stop_possible()) {
    // Nobody has seen this source yet, so the request runs no callback.
    stop_ = std::stop_source();
    if (stop_requested_) stop_.request_stop();
  }
  return stop_.get_token();
}

bool task_record::running_here() const noexcept {
  for (const task_frame* frame = this_thread().frame; frame != nullptr; frame = frame->outer) {
    if (frame->record == this) return true;
  }
  return false;
}

}  // namespace millrace::detail
