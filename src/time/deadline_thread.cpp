#include "time/deadline_thread.hpp"

#include "sync/spinning.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

struct running_deadline_thread {
  deadline_thread* self = nullptr;
  unsigned number = 0;
};

constexpr std::array all_checks{recurring_check::deadlines, recurring_check::growth,
                                recurring_check::watchdog};

}  // namespace

deadline_thread::deadline_thread(deadline_client& client, std::string name, const pool_clock& clock,
                                 const os::inherited_attributes* attributes)
    : client_(client), name_(std::move(name)), clock_(clock), attributes_(attributes) {}

void deadline_thread::start() {
  const std::lock_guard lock(guard_);
  start_locked();
}

void deadline_thread::start_locked() {
  // A thread cannot shed its starter's low priority, and would pass it on to workers. So the first caller
  // that has none starts a successor.
  if (closed_ || (thread_ && (!lowered_ || has_successor_ || os::is_lowered(attributes_)))) return;
  try {
    auto body = [this, number = threads_started_ + 1, owner = client_.keep_alive()] { run(number); };
    predecessor_ = std::exchange(thread_, os::start_thread(name_, std::move(body), {}, attributes_));
  } catch (const std::exception&) {
    if (thread_) return;
    throw;
  }
  lowered_ = os::is_lowered(attributes_);
  has_successor_ = ++threads_started_ > 1;
  if (has_successor_) wake();
}

alarm_id deadline_thread::set(time_point real_time, task action) {
  if (real_time == never) return {};
  const auto lock = lock_after_spinning(guard_);
  if (closed_) return {};
  start_locked();
  const alarm_id alarm{real_time, ++alarms_set_};
  alarms_[alarm] = std::move(action);
  if (real_time < wakes_for_alarm_) wake();
  return alarm;
}

void deadline_thread::cancel(const alarm_id& alarm) noexcept {
  if (alarm.number == 0) return;
  alarm_map::node_type cancelled;
  const auto lock = lock_after_spinning(guard_);
  cancelled = alarms_.extract(alarm);
  idle_.notify_all();
}

void deadline_thread::request(recurring_check check, time_point when) noexcept {
  if (pending(check) <= when) return;
  const std::lock_guard lock(guard_);
  if (closed_ || pending(check) <= when) return;
  try {
    start_locked();
  } catch (const std::exception&) {
    return;  // The next request tries again.
  }
  set_pending(check, when);
  if (!on_own_thread() || per_thread<running_deadline_thread>().number != threads_started_) wake();
}

bool deadline_thread::wait_until_idle(time_point real_deadline) {
  std::unique_lock lock(guard_);
  while (acting_ != 0 || has_due()) {
    if (os::now() >= real_deadline) return false;
    os::wait(idle_, lock, real_deadline);
  }
  return true;
}

bool deadline_thread::on_own_thread() const noexcept {
  return per_thread<running_deadline_thread>().self == this;
}

void deadline_thread::close() noexcept {
  alarm_map dropped;
  std::unique_lock lock(guard_);
  closed_ = true;
  dropped.swap(alarms_);
  for (const recurring_check check : all_checks) set_pending(check, never);
  side_thread last{std::move(thread_), threads_started_};
  closing_.notify_all();
  idle_.notify_all();
  lock.unlock();
  wake();
  const auto end = [this](side_thread& thread) {
    if (!thread.handle) return;
    const bool is_own = on_own_thread() && per_thread<running_deadline_thread>().number == thread.number;
    is_own ? thread.handle.detach() : thread.handle.join();
  };
  end(last);
  lock.lock();
  // Once it is closed, only this function changes the list, and two threads may be inside it.
  for (side_thread& next : side_threads_) {
    side_thread taken{std::move(next.handle), next.number};
    lock.unlock();
    end(taken);
    lock.lock();
  }
}

void deadline_thread::set_pending(recurring_check check, time_point when) noexcept {
  checks_[static_cast<std::size_t>(check)].store(when.time_since_epoch().count());
}

time_point deadline_thread::first_alarm() const noexcept {
  return alarms_.empty() ? never : alarms_.begin()->first.when;
}

time_point deadline_thread::first_check() const noexcept {
  time_point first = never;
  for (const recurring_check check : all_checks) first = std::min(first, pending(check));
  return first;
}

bool deadline_thread::has_due() const noexcept {
  return first_alarm() <= os::now() || (first_check() != never && first_check() <= clock_.now());
}

task deadline_thread::take_due() noexcept {
  if (!alarms_.empty() && first_alarm() <= os::now())
    return std::move(alarms_.extract(alarms_.begin()).mapped());
  const time_point first = first_check();
  if (first == never || first > clock_.now()) return {};
  const recurring_check check =
      *std::ranges::find(all_checks, first, [this](auto kind) { return pending(kind); });
  set_pending(check, never);
  return [this, check] { client_.run_check(check); };
}

void deadline_thread::expect_user_code() noexcept {
  if (deadline_thread* self = per_thread<running_deadline_thread>().self) self->start_relief();
}

void deadline_thread::start_relief() noexcept {
  std::list<side_thread> ended;
  std::unique_lock lock(guard_);
  if (closed_ || per_thread<running_deadline_thread>().number != threads_started_) return;
  in_user_code_ = true;
  ++calls_of_user_code_;
  if (has_relief_) return;
  if (const auto first = std::ranges::find(side_threads_, true, &side_thread::has_ended);
      first != side_threads_.end()) {
    ended.splice(ended.end(), side_threads_, first);
  }
  try {
    std::list<side_thread> added(1);
    auto body = [this, &relief = added.front(), owner = client_.keep_alive()] { relieve_if_slow(relief); };
    added.front().handle = os::start_thread(name_, std::move(body), {}, attributes_);
    side_threads_.splice(side_threads_.end(), added);
    has_relief_ = true;
  } catch (const std::exception&) {
    // Ignored: the other deadlines then wait for this action.
  }
  lock.unlock();
  if (!ended.empty()) ended.front().handle.join();
}

void deadline_thread::relieve_if_slow(side_thread& self) noexcept {
  constexpr std::chrono::milliseconds slow{10};
  std::unique_lock lock(guard_);
  std::uint64_t seen = 0;
  do {
    seen = calls_of_user_code_;
    const time_point until = os::now() + slow;
    while (!closed_ && os::now() < until) os::wait(closing_, lock, until);
  } while (!closed_ && seen != calls_of_user_code_);
  has_relief_ = false;
  self.has_ended = closed_ || predecessor_ || !std::exchange(in_user_code_, false);
  if (self.has_ended) return;
  std::swap(self.handle, thread_);
  self.number = threads_started_++;
  const unsigned number = threads_started_;
  lock.unlock();
  run(number);
}

void deadline_thread::run(unsigned number) noexcept {
  per_thread<running_deadline_thread>() = {this, number};
  std::unique_lock lock(guard_);
  if (thread_handle predecessor = number == threads_started_ ? std::move(predecessor_) : thread_handle()) {
    lock.unlock();
    predecessor.join();
    lock.lock();
  }
  while (!closed_ && number == threads_started_) {
    if (task action = take_due()) {
      ++acting_;
      lock.unlock();
      action();
      lock.lock();
      --acting_;
      if (number == threads_started_) in_user_code_ = false;
      continue;
    }
    idle_.notify_all();
    wakes_for_alarm_ = first_alarm();
    const time_point wake_at = std::min(clock_.real_time_of(first_check()), wakes_for_alarm_);
    lock.unlock();
    sleeper_.park_punctually(wake_at);
    lock.lock();
  }
  const auto relieved = std::ranges::find(side_threads_, number, &side_thread::number);
  if (relieved != side_threads_.end()) relieved->has_ended = true;
  idle_.notify_all();
}

}  // namespace millrace::detail
