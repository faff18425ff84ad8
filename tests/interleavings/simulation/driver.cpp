#include "interleavings/simulation/driver.hpp"

#include <algorithm>
#include <utility>

namespace millrace::simulation {

driver::driver(detail::pool_core& pool) noexcept : pool_(pool) { detail::set_io_driver(pool, *this); }

void driver::make_ready(task operation) { queue(events_, std::move(operation)); }

void driver::post(task operation) { queue(queue_, std::move(operation)); }

void driver::queue(std::deque<task>& operations, task operation) {
  handovers_.fetch_add(1, detail::release);
  operations.push_back(std::move(operation));
  wake_one(this);
}

void driver::post_wakeup() noexcept {
  if (std::exchange(wakeup_queued_, true)) fail("one wake-up is queued at a time");
  start_work();
  post([this] {
    wakeup_queued_ = false;
    detail::wakeup_arrived(pool_);
  });
}

void driver::set_alarm(time_point real_time) {
  if (real_time != detail::never) start_work();
  if (std::exchange(alarm_, real_time) != detail::never) post([this] { detail::alarm_ended(pool_, false); });
  wake_all(this);
}

void driver::release_work_guard() noexcept {
  if (std::exchange(guarded_, false)) finish_work();
}

bool driver::restart_if_stopped() noexcept {
  if (inside_ != 0) fail("nobody polls during a restart");
  if (!std::exchange(stopped_, false)) return false;
  if (!std::exchange(guarded_, true)) start_work();
  return true;
}

void driver::finish_work() noexcept {
  if (--work_ != 0) return;
  stopped_ = true;
  wake_all(this);
}

bool driver::run(bool waits) {
  if (mutexes_held() != 0) fail("a thread polls under no pool lock");
  most_inside_ = std::max(most_inside_, ++inside_);
  step();
  task operation = take(waits);
  const bool found = static_cast<bool>(operation);
  if (found) {
    if (!queue_.empty() || !events_.empty()) wake_one(this);
    handovers_.exchange(0, detail::acquire);
    operation();
    finish_work();
  }
  --inside_;
  return found;
}

task driver::take(bool waits) {
  while (!stopped_) {
    if (waits || waiting_ == 0) {
      for (; !events_.empty(); events_.pop_front()) queue_.push_back(std::move(events_.front()));
      if (alarm_ <= now()) {
        alarm_ = detail::never;
        queue_.emplace_back([this] { detail::alarm_ended(pool_, true); });
      }
    }
    if (!queue_.empty()) {
      task first = std::move(queue_.front());
      queue_.pop_front();
      return first;
    }
    if (!waits) break;
    ++waiting_;
    block(this, alarm_);
    --waiting_;
  }
  return {};
}

}  // namespace millrace::simulation
