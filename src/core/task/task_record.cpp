#include "core/queues/fifo_queue.hpp"
#include "core/task/supervision.hpp"
#include "core/task/uncaught.hpp"
#include "core/timers/timer_thread.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/per_process.hpp>

#include <chrono>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace millrace::detail {

namespace {

/// Not for a task that its submitter runs, which gets the exception.
bool throw_terminates() noexcept {
  const task_context& context = this_task_context();
  return context.pool != nullptr && context.frame != nullptr && context.frame->runs_for_pool &&
         context.frame->pool->terminates_on_throw();
}

}  // namespace

task_record::task_record() noexcept : ids(new_task_ids()) {}
task_record::~task_record() = default;

record_extras& task_record::extras() {
  if (!extras_) extras_ = std::make_unique<record_extras>();
  return *extras_;
}

void task_record::set_options(task_options&& options) {
  if (!extras_ && !is_exposed) {
    // Nobody else has the record yet.
    extras_ = std::make_unique<record_extras>(std::move(options));
    return;
  }
  task_options& kept = extras().options;
  const std::lock_guard lock(guard_);  // The future of a task that was handed back may be reading them.
  std::swap(kept, options);
}

void task_record::set_options(const braced_task_options& options) {
  if (extras_ || is_exposed) return set_options(options.own());
  extras_ = std::make_unique<record_extras>(options);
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
  ready_.store(true, detail::release);
  return std::exchange(listeners_, nullptr);
}

void task_record::tell(record_listener* listeners, bool on_worker, const task_owner* pool) {
  if (pool == nullptr && !on_worker) pool = task_frame::enclosing_pool();
  std::exception_ptr thrown;
  while (listeners != nullptr) {
    listeners->sender_ = pool;
    try {
      std::exchange(listeners, listeners->next_)->on_ready(on_worker);
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  if (!thrown) return;
  if (on_worker) std::rethrow_exception(thrown);
  // Asio could not allocate the completion, and has destroyed its handler.
  report_to(pool, thrown);
}

std::exception_ptr task_record::take_error() noexcept {
  outcome_probe_.read();
  // A repeating task has any number of futures, and being cancelled or shut down is its ordinary end.
  if (is_repeating) return error_;
  if (std::exchange(taken_, true)) {
    try {
      throw std::future_error(std::future_errc::future_already_retrieved);
    } catch (...) {
      return std::current_exception();
    }
  }
  // Moved, so that the exception is freed by the thread that reads it.
  if (error_) return std::exchange(error_, nullptr);
  if (reason_ == drop_reason::timed_out) return timeout_error();
  return reason_ == drop_reason::none ? nullptr : error_of(reason_, description_);
}

std::exception_ptr task_record::timeout_error() noexcept {
  const std::lock_guard lock(guard_);
  return error_of_timeout(description_, extras_->options, origin);
}

bool task_record::succeeded() const noexcept { return ready() && !error_ && reason_ == drop_reason::none; }

bool task_record::attach(task_owner& pool, task_location location) noexcept {
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting) return false;
  owner_ = &pool;
  location_ = location;
  announce_move(lock);
  return true;
}

bool task_record::try_push(task_owner& pool, fifo_queue& queue, task& work, bool has_reservation) {
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting) return false;
  if (has_reservation) {
    queue.commit(work);
  } else if (!queue.try_push(work)) {
    return false;
  }
  if (permit_set* permits = permits_of(this)) permits->set_record(this);
  owner_ = &pool;
  location_ = task_location::queue;
  announce_move(lock);
  return true;
}

bool task_record::detach(drop_reason reason, pool_description pool) noexcept {
  is_exposed = true;
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting) return false;
  owner_ = nullptr;
  parting_reason_ = reason;
  description_.swap(pool);
  announce_move(lock);
  return true;
}

bool task_record::waiting() noexcept {
  const std::lock_guard lock(guard_);
  return phase_ == phase::waiting;
}

std::optional<task_location> task_record::location_in(const task_owner& pool) noexcept {
  const std::lock_guard lock(guard_);
  return phase_ == phase::waiting && owner_ == &pool ? std::optional(location_) : std::nullopt;
}

void task_record::announce_queued(task_owner& pool) noexcept {
  std::unique_lock lock(guard_);
  if (owner_ != &pool) return;
  location_ = task_location::queue;
  if (phase_ != phase::dropped) return announce_move(lock);
  lock.unlock();
  pool.remove_ended(*this, task_location::queue);
}

drop_reason task_record::reason() noexcept {
  const std::lock_guard lock(guard_);
  return reason_;
}

bool task_record::dropped() noexcept {
  const std::lock_guard lock(guard_);
  return phase_ == phase::dropped;
}

bool task_record::claim() noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::running;
  return true;
}

bool task_record::claim_in_queue(const task_owner& pool) noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting || owner_ != &pool || location_ != task_location::queue) return false;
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
  decoration* decorated = extras_ ? extras_->decorated.get() : nullptr;
  std::exception_ptr error;
  try {
    if (decorated != nullptr) {
      decorated->body_may_run.store(true);
      task_access::invoke(decorated->wrapper);
    } else if (!has_future && !is_repeating && !is_resumable && supervisor_of(*this) == nullptr &&
               throw_terminates()) {
      os::call_as_outermost([](void* record) { static_cast<task_record*>(record)->invoke(); }, this);
    } else {
      invoke();
    }
  } catch (...) {
    error = caught_exception();
  }
  if (decorated == nullptr) return error;

  const bool skipped = decorated->body_may_run.exchange(false);
  std::exception_ptr swallowed = std::exchange(decorated->body_error, nullptr);
  if (error || !has_future) return error;
  // The decoration returned, but the future may still have nothing to hold.
  if (skipped) return aborted_error();
  return swallowed && !has_value() ? swallowed : nullptr;
}

void task_record::destroy_body(task_owner* permits_in) noexcept {
  // A capture may be the scoped_periodic of this very task, or own its pool.
  const task_frame inside(this, permits_in,
                          permits_in != nullptr ? frame_role::destroys_body : frame_role::other);
  call_without_inheritance([this] {
    if (extras_ && extras_->decorated) extras_->decorated->wrapper = {};
    destroy_function();
    for_each_hook(*this, [](task_hook& hook) { hook.destroy_user_objects(); });
  });
}

void task_record::tell_hooks_of_end() noexcept {
  for_each_hook(*this, [this](task_hook& hook) { hook.ended(*this); });
}

void task_record::finish(std::exception_ptr error, bool on_worker) {
  std::unique_lock lock(guard_);
  phase_ = phase::finished;
  // Not an assignment, after which libstdc++ 12 still counts the old source.
  if (stop_.stop_possible()) std::stop_source(std::nostopstate).swap(stop_);
  if (ready_.load(relaxed)) {
    tell_review(lock, end_is_watched_);
    destroy_value();
    // The future has the timeout instead.
    if (error && !is_cancellation(error)) owner_->report(error, identity_of(*this));
    report_loss(*this, reason_, description_);
    return tell_hooks_of_end();
  }
  error_ = std::exchange(error, nullptr);
  record_listener* listeners = publish();
  tell_review(lock, end_is_watched_);
  tell_hooks_of_end();  // First, since a completion handler that runs here may wait for its supervisor.
  tell(listeners, on_worker);
}

bool task_record::begin_drop(drop_reason reason, pool_description pool) noexcept {
  const std::lock_guard lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::dropped;
  reason_ = reason;
  description_.swap(pool);
  return true;
}

void task_record::end_drop(const task_owner* pool, std::exception_ptr error) noexcept {
  // Of any other reason, either the submitter has been told or the pool has reported it.
  if (reason_ == drop_reason::evicted || reason_ == drop_reason::expired ||
      reason_ == drop_reason::timed_out) {
    report_loss(*this, reason_, description_);
  }
  const auto has_user_objects = [](const task_hook& hook) { return hook.has_user_objects(); };
  if (function_has_destructor() || (extras_ && extras_->decorated) ||
      find_hook(*this, has_user_objects) != nullptr) {
    timer_thread::expect_user_code();
  }
  destroy_body();
  std::unique_lock lock(guard_);
  error_ = std::exchange(error, nullptr);
  record_listener* listeners = publish();
  tell_review(lock, end_is_watched_);
  tell_hooks_of_end();
  tell(listeners, false, pool);
}

bool task_record::drop(drop_reason reason, pool_description pool, task_owner* timed_out_in) noexcept {
  std::unique_lock lock(guard_);
  if (phase_ != phase::waiting) return false;
  phase_ = phase::dropped;
  if (reason == drop_reason::none) {
    reason_ = handed_back() ? parting_reason_ : drop_reason::shut_down;
  } else {
    reason_ = reason;
    description_.swap(pool);
  }
  if (timed_out_in != nullptr) timed_out_in->count_timeout();
  const std::shared_ptr<task_owner> owner = owner_ != nullptr ? owner_->pin() : nullptr;
  const task_location location = location_;
  lock.unlock();
  if (owner) owner->remove_ended(*this, location);
  if (reason == drop_reason::none && handed_back()) report_loss(*this, reason_, description_);
  end_drop(owner.get());
  return true;
}

bool task_record::left_in_parent() noexcept {
  if (process_depth() == 0 || ready()) return false;
  // A lock that a thread held at the fork stays locked.
  const time_point give_up = os::now() + std::chrono::seconds(5);
  for (backoff pause; !guard_.try_lock(); pause.wait()) {
    if (os::now() >= give_up) return true;
  }
  const std::lock_guard lock(guard_, std::adopt_lock);
  return phase_ < phase::finished && !ready() && owner_ != nullptr && owner_->process().left_in_parent();
}

bool task_record::cancel() noexcept {
  if (left_in_parent()) return false;
  const record_ptr keep(this);  // The task's captures may own the caller's handle.
  if (!is_repeating && drop(drop_reason::cancelled)) return true;
  // The request comes first, so that a repeating task cannot slip back to `waiting` behind the drop.
  const bool first_request = request_stop();
  if (is_repeating) drop(drop_reason::cancelled);
  return is_repeating && first_request;
}

void task_record::time_out(task_owner& pool, pool_description description) noexcept {
  if (!drop(drop_reason::timed_out, description, &pool)) cut_short(pool, std::move(description));
}

/// Publishes the timeout while the task runs, and asks it to stop.
void task_record::cut_short(task_owner& pool, pool_description description) noexcept {
  std::unique_lock lock(guard_);
  if (phase_ != phase::running || ready_.load(relaxed)) return;
  reason_ = drop_reason::timed_out;
  description_.swap(description);
  pool.count_timeout();
  record_listener* listeners = publish();
  owner_ = &pool;  // A task that its submitter runs has had none.
  tell_review(lock, end_is_watched_);
  request_stop();
  tell(listeners, false, &pool);
}

bool task_record::request_stop() noexcept {
  std::unique_lock lock(guard_);
  if (phase_ >= phase::finished || std::exchange(stop_requested_, true)) return false;
  std::stop_source source = stop_;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  lock.unlock();
  if (source.stop_possible()) timer_thread::expect_user_code();
  call_without_inheritance([&source] { source.request_stop(); });
  return true;
}

bool task_record::stop_requested() noexcept {
  const std::lock_guard lock(guard_);
  return stop_requested_ || reason_ == drop_reason::cancelled || reason_ == drop_reason::timed_out;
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
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (frame->record == this) return true;
  }
  return false;
}

}  // namespace millrace::detail
