#include "time/alarm_clock.hpp"

#include "eager_lock.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace millrace::detail {

alarm_clock::alarm_clock(std::string thread_name, pool_clock clock,
                         std::shared_ptr<const os::thread_heritage> heritage)
    : thread_name_(std::move(thread_name)), clock_(std::move(clock)), heritage_(std::move(heritage)) {}

void alarm_clock::start() {
  const std::lock_guard lock(guard_);
  start_locked();
}

void alarm_clock::start_locked() {
  if (thread_ || closed_) return;
  thread_ = os::start_thread(thread_name_, [self = shared_from_this()] { self->run(); }, {}, heritage_.get());
}

alarm_id alarm_clock::set(time_point when, timebase base, task action) {
  if (when == never) return {};
  std::unique_lock lock(guard_, std::defer_lock);
  lock_eagerly(lock);
  if (closed_) return {};
  start_locked();
  const alarm_id alarm{when, ++alarms_set_, base};
  alarms_in(base)[alarm] = std::move(action);
  if (real_time_of(alarm) < wake_at_ || first_due() != nullptr) changed_.notify_one();
  return alarm;
}

void alarm_clock::cancel(const alarm_id& alarm) noexcept {
  if (alarm.number == 0) return;
  alarm_map::node_type cancelled;
  std::unique_lock lock(guard_, std::defer_lock);
  lock_eagerly(lock);
  cancelled = alarms_in(alarm.base).extract(alarm);
  settled_.notify_all();
}

void alarm_clock::recheck() noexcept {
  const std::lock_guard lock(guard_);
  changed_.notify_one();
}

bool alarm_clock::wait_settled(time_point real_deadline) {
  std::unique_lock lock(guard_);
  while (acting_ || first_due() != nullptr) {
    if (os::now() >= real_deadline) return false;
    os::wait(settled_, lock, real_deadline);
  }
  return true;
}

bool alarm_clock::on_own_thread() noexcept {
  const std::lock_guard lock(guard_);
  return own_thread_ == &this_thread();
}

void alarm_clock::close() noexcept {
  std::array<alarm_map, 2> dropped;
  std::unique_lock lock(guard_);
  closed_ = true;
  dropped.swap(alarms_);
  thread_handle thread = std::move(thread_);
  const bool own = own_thread_ == &this_thread();
  changed_.notify_one();
  settled_.notify_all();
  lock.unlock();
  if (!thread) return;
  if (own) {
    thread.detach();
  } else {
    thread.join();
  }
}

time_point alarm_clock::real_time_of(const alarm_id& alarm) const noexcept {
  return alarm.base == timebase::real ? alarm.when : clock_.real_time_of(alarm.when);
}

alarm_clock::alarm_map* alarm_clock::first_due() noexcept {
  for (alarm_map& alarms : alarms_) {
    if (alarms.empty()) continue;
    const alarm_id& first = alarms.begin()->first;
    if (first.when <= (first.base == timebase::real ? os::now() : clock_.now())) return &alarms;
  }
  return nullptr;
}

void alarm_clock::run() noexcept {
  os::sharpen_timers();
  std::unique_lock lock(guard_);
  own_thread_ = &this_thread();
  while (!closed_) {
    if (alarm_map* due = first_due()) {
      task action = std::move(due->begin()->second);
      due->erase(due->begin());
      acting_ = true;
      lock.unlock();
      action();
      lock.lock();
      acting_ = false;
      continue;
    }
    settled_.notify_all();
    wake_at_ = never;
    for (const alarm_map& alarms : alarms_) {
      if (!alarms.empty()) wake_at_ = std::min(wake_at_, real_time_of(alarms.begin()->first));
    }
    os::wait(changed_, lock, wake_at_);
  }
  own_thread_ = nullptr;
  settled_.notify_all();
}

}  // namespace millrace::detail
