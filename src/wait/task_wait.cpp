#include "wait/task_wait.hpp"

#include "core/task/nesting.hpp"
#include "wait/waiting.hpp"

#include <exception>
#include <mutex>
#include <stdexcept>

namespace millrace::detail {

task_wait::named_task::named_task(task_wait& wait, task_record& record) noexcept
    : wait_(wait), record_(&record) {
  {
    const std::lock_guard lock(wait.guard_);
    wait.unfinished_.push_back(*this);
    if (wait.runs_tasks_) wait.moved_.push_back(*this);
    wait.update(nullptr);
  }
  if (!record.listen(*this)) on_ready(false);
}

task_wait::named_task::~named_task() {
  const auto is_told = [this] {
    const std::lock_guard lock(wait_.guard_);
    return !among_unfinished_.is_linked();
  };
  if (is_told()) return;
  if (!record_->forget(*this)) {
    for (backoff pause; !is_told();) pause.wait();
  }
  const std::lock_guard lock(wait_.guard_);
  among_unfinished_.unlink();
  among_moved_.unlink();
}

void task_wait::named_task::on_ready(bool /*on_worker*/) {
  record_ptr loser;
  {
    pending_wake wake;
    const std::lock_guard lock(wait_.guard_);
    among_unfinished_.unlink();
    among_moved_.unlink();
    // A success after the deadline does not win: the deadline may have cut that task short.
    if (wait_.kind == wait_kind::any_result && wait_.winner_ == nullptr && record_->succeeded() &&
        (wait_.deadline == never || os::now() < wait_.deadline)) {
      wait_.winner_ = &*record_;
      if (wait_.running_here_ != nullptr) loser = record_ptr(wait_.running_here_);
    }
    wait_.update(&wake);
  }
  if (loser) loser->request_stop();
}

void task_wait::named_task::on_moved(pending_wake& wake) noexcept {
  const std::lock_guard lock(wait_.guard_);
  if (!wait_.runs_tasks_ || among_moved_.is_linked()) return;
  wait_.moved_.push_back(*this);
  wait_.update(&wake);
}

task_wait::task_wait(wait_kind what, time_point real_deadline) noexcept
    : wait_subject(what), runs_tasks_(real_deadline == never && may_run_named_tasks()) {
  deadline = real_deadline;
}

bool task_wait::is_over() const noexcept {
  const std::lock_guard lock(guard_);
  return is_over_locked();
}

bool task_wait::is_over_locked() const noexcept {
  return unfinished_.empty() || (kind == wait_kind::any_result && winner_ != nullptr);
}

void task_wait::update(pending_wake* wake) noexcept {
  const bool goes_on = is_over_locked() || !moved_.empty();
  if (goes_on || wake == nullptr) can_go_on_.store(goes_on, relaxed);
  if (goes_on && wake != nullptr) wake->add(wakeup);
}

void task_wait::list_tasks(std::vector<record_ptr>& tasks, std::size_t most) {
  const std::lock_guard lock(guard_);
  for (auto next = unfinished_.begin(); next != unfinished_.end() && most-- != 0; ++next)
    tasks.push_back(next->record_);
}

record_ptr task_wait::take_moved_task() noexcept {
  const std::lock_guard lock(guard_);
  named_task* first = is_over_locked() || moved_.empty() ? nullptr : &moved_.front();
  if (first != nullptr) {
    first->among_moved_.unlink();
    running_here_ = &*first->record_;
  }
  update(nullptr);
  return first != nullptr ? first->record_ : record_ptr();
}

const task_record* task_wait::winner() const noexcept {
  const std::lock_guard lock(guard_);
  return winner_;
}

void task_wait::stop_on_success(task_record& record) noexcept {
  std::unique_lock lock(guard_);
  running_here_ = &record;
  const bool has_lost = winner_ != nullptr;
  lock.unlock();
  if (has_lost) record.request_stop();
}

void task_wait::wait_for_the_rest() noexcept {
  const std::lock_guard lock(guard_);
  kind = wait_kind::every_result;
  deadline = never;
  may_throw = false;
  runs_tasks_ = may_run_named_tasks();
  for (named_task& next : unfinished_) {
    if (runs_tasks_ && !next.among_moved_.is_linked()) moved_.push_back(next);
  }
  update(nullptr);
}

namespace {

void wait_for_result(task_record& record, time_point real_deadline) {
  // Spin before listening, since a listener adds to the cost for the thread that ends the task.
  spin_governor& governor = per_thread<spin_governor>();
  if (!record.is_resumable && governor.allows_spin() && governor.spin([&record] { return record.ready(); }))
    return;
  task_wait wait(wait_kind::every_result, real_deadline);
  const task_wait::named_task named(wait, record);
  if (const std::exception_ptr deadlock = wait_for(wait)) std::rethrow_exception(deadlock);
}

}  // namespace

time_point real_deadline(any_duration timeout, const char* argument) {
  return after(os::now(), timeout.checked(argument));
}

void task_record::wait() {
  if (ready()) return;
  if (left_in_parent()) {
    throw std::logic_error("millrace: this task was submitted before fork(), and ends only in the parent");
  }
  // A coroutine may take a few tries.
  for (int tries = 0; tries < 4 && try_run_named(*this); ++tries) {
    if (ready()) return;
  }
  wait_for_result(*this, never);
}

bool task_record::wait_for(time_point real_deadline) {
  if (!ready() && caller_run::is_deferred(*this)) try_run_named(*this);
  if (!ready() && os::now() < real_deadline) wait_for_result(*this, real_deadline);
  return ready();
}

}  // namespace millrace::detail
