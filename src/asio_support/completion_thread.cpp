#include "asio_support/completion_thread.hpp"

#include "core/task/supervision.hpp"
#include "wait/waiting.hpp"

#include <millrace/detail/per_process.hpp>

#include <chrono>
#include <exception>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

struct running_completions {
  const completion_thread* self = nullptr;
  bool is_process_timer = false;
};

const os::inherited_attributes* attributes_of_process() {
  struct lasting {
    std::shared_ptr<const os::inherited_attributes> attributes = os::process_attributes();
  };
  return per_process<lasting>().attributes.get();
}

}  // namespace

void begin_callback(const expected_completion& expected) noexcept { os::adopt(expected.get()); }

void end_callback() noexcept { os::adopt(attributes_of_process()); }

void log_uncaught_completion(const std::exception_ptr& error) noexcept { log_uncaught(error, {}); }

void start_process_timer(task body) {
  auto run = [body = std::move(body)]() mutable {
    per_thread<running_completions>().is_process_timer = true;
    body();
  };
  os::start_thread("millrace-timer", std::move(run), {}, attributes_of_process()).detach();
}

bool has_lowered_priority() noexcept { return os::is_lowered(nullptr); }

completion_thread::completion_thread(std::string name, const os::inherited_attributes* attributes)
    : name_(std::move(name)), attributes_(attributes) {}

completion_thread& completion_thread::shared() {
  struct lasting {
    completion_thread thread{"millrace-done", attributes_of_process()};
  };
  return per_process<lasting>().thread;
}

bool completion_thread::post(task& completion, const std::shared_ptr<const task_owner>& owner) {
  std::unique_lock lock(guard_);
  if (closed_) return false;
  waiting_.push_back(std::move(completion));
  ++posted_;
  changed_.notify_all();
  if (std::exchange(running_, true)) return true;
  try {
    thread_ = os::start_thread(name_, [this, owner] { run(owner.get(), true); }, {}, attributes_);
  } catch (const std::exception&) {
    // Run it here: the completion may report this very shortage, and nothing else would deliver it.
    lock.unlock();
    run(owner.get(), false);
  }
  return true;
}

void completion_thread::begin_on_process_timer() noexcept {
  const std::lock_guard lock(guard_);
  ++on_process_timer_;
}

void completion_thread::end_on_process_timer() noexcept {
  const std::lock_guard lock(guard_);
  if (--on_process_timer_ == 0) changed_.notify_all();
}

bool completion_thread::has_finished(std::uint64_t count) const noexcept {
  return (finished_ >= count || on_own_thread()) &&
         (on_process_timer_ == 0 || per_thread<running_completions>().is_process_timer);
}

std::optional<std::uint64_t> completion_thread::pending() noexcept {
  const std::lock_guard lock(guard_);
  return awaited_ && !has_finished(posted_) ? std::optional(posted_) : std::nullopt;
}

bool completion_thread::wait_for(std::uint64_t count, time_point real_deadline) noexcept {
  std::unique_lock lock(guard_);
  while (!has_finished(count)) {
    if (os::now() >= real_deadline) return false;
    os::wait(changed_, lock, real_deadline);
  }
  return true;
}

void completion_thread::stop_waiting() noexcept {
  const std::lock_guard lock(guard_);
  awaited_ = false;
}

bool completion_thread::is_busy() noexcept {
  const std::lock_guard lock(guard_);
  return finished_ != posted_ && !on_own_thread();
}

void completion_thread::close() noexcept {
  std::unique_lock lock(guard_);
  closed_ = true;
  thread_handle thread = std::move(thread_);
  if (!thread) return;
  changed_.notify_all();
  const bool busy = finished_ != posted_;
  lock.unlock();
  if (busy) {
    thread.detach();
  } else {
    thread.join();
  }
}

bool completion_thread::on_own_thread() const noexcept {
  return per_thread<running_completions>().self == this;
}

void completion_thread::run(const task_owner* owner, bool own_thread) noexcept {
  constexpr std::chrono::milliseconds keep_alive{100};
  const completion_thread* outer = std::exchange(per_thread<running_completions>().self, this);
  if (own_thread) thread_status::own() = &status_;
  const bool lingers = own_thread && !os::is_demoted();
  std::unique_lock lock(guard_);
  while (!waiting_.empty()) {
    task next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      next();
    } catch (...) {
      report_to(owner, std::current_exception());
    }
    if (own_thread && owner == nullptr) end_callback();
    lock.lock();
    ++finished_;
    changed_.notify_all();
    const time_point leave_at = os::now() + keep_alive;
    while (lingers && waiting_.empty() && !closed_ && os::now() < leave_at)
      os::wait(changed_, lock, leave_at);
  }
  running_ = false;
  if (thread_) thread_.detach();
  per_thread<running_completions>().self = outer;
  if (own_thread) thread_status::own() = nullptr;
}

}  // namespace millrace::detail
