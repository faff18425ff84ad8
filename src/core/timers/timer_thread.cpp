#include "core/timers/timer_thread.hpp"

#include "base/spinning.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

struct running_timer_thread {
  timer_thread* self = nullptr;
  unsigned number = 0;
};

/// It is the timer thread's own until the thread ends.
std::shared_ptr<task_owner> keep_alive(task_owner& pool) noexcept {
  pool.process().bind_to_process();
  return pool.pin();
}

}  // namespace

timer_thread::timer_thread(task_owner& pool, std::string name, std::size_t max_threads,
                           const os::inherited_attributes* attributes)
    : pool_(pool),
      name_(std::move(name)),
      attributes_(attributes),
      lanes_(1 + (controlled ? 1 : std::bit_ceil(std::min<std::size_t>(2 * max_threads, 16)))) {}

void timer_thread::start() {
  if (!needs_start_.load()) return;
  const std::lock_guard lock(guard_);
  start_locked();
}

void timer_thread::start_locked() {
  // A thread cannot shed its starter's low priority, and would pass it on to workers. So the first caller
  // that has none starts a successor.
  if (closed_ || !needs_start_.load(relaxed) || (thread_ && os::is_lowered(attributes_))) return;
  try {
    auto body = [this, number = threads_started_ + 1, owner = keep_alive(pool_)] { run(number); };
    predecessor_ = std::exchange(thread_, os::start_thread(name_, std::move(body), {}, attributes_));
  } catch (const std::exception&) {
    if (thread_) return;
    throw;
  }
  const bool is_successor = ++threads_started_ > 1;
  needs_start_.store(!is_successor && os::is_lowered(attributes_));
  if (is_successor) wake();
}

timer_thread::lane& timer_thread::lane_of(const timer& node) noexcept {
  return lanes_[node.clock_ == timer_clock::real ? 0 : 1 + (node.lane_ & (lanes_.size() - 2))];
}

bool timer_thread::set(timer& node, time_point when) noexcept {
  if (node.due() <= when) return true;
  {
    lane& home = lane_of(node);
    const std::lock_guard lock(home.guard);
    const time_point before = node.due();
    if (before <= when) return true;
    if (before == never) node.retain();
    home.timers.add(node, when);
  }
  if (when >= wakes_at(node.clock_) || wake_for(node.clock_, when)) return true;
  cancel(node);
  return false;
}

/// False if there is no thread.
bool timer_thread::wake_for(timer_clock clock, time_point when) noexcept {
  const auto lock = lock_after_spinning(guard_);
  try {
    start_locked();
  } catch (const std::exception&) {
    return false;
  }
  if (closed_ || when >= wakes_at(clock)) return !closed_;
  set_wakes_at(clock, when);
  wake();
  return true;
}

void timer_thread::cancel(timer& node) noexcept {
  if (node.due() == never) return;
  std::unique_lock lock(lane_of(node).guard);
  if (node.due() == never) return;
  timer_heap::remove(node);
  lock.unlock();
  node.release();
}

alarm_ptr timer_thread::set_alarm(time_point when, task action, timer_clock clock) {
  if (when == never) return nullptr;
  start();
  alarm_ptr node = new alarm(clock, std::move(action));
  set(*node, when);
  return node;
}

bool timer_thread::wait_until_idle(time_point real_deadline) {
  std::unique_lock lock(guard_);
  while (acting_ != 0 || has_due()) {
    if (os::now() >= real_deadline) return false;
    os::wait(idle_, lock, real_deadline);
  }
  return true;
}

bool timer_thread::on_own_thread() const noexcept { return per_thread<running_timer_thread>().self == this; }

void timer_thread::close() noexcept {
  std::unique_lock lock(guard_);
  closed_ = true;
  set_wakes_at(timer_clock::pool, never);
  set_wakes_at(timer_clock::real, never);
  side_thread last{std::move(thread_), threads_started_};
  closing_.notify_all();
  idle_.notify_all();
  lock.unlock();
  wake();
  cancel_all();
  const auto end = [this](side_thread& thread) {
    if (!thread.handle) return;
    const bool is_own = on_own_thread() && per_thread<running_timer_thread>().number == thread.number;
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

void timer_thread::cancel_all() noexcept {
  for (lane& next : lanes_) {
    for (;;) {
      std::unique_lock lock(next.guard);
      timer* node = next.timers.take_any();
      lock.unlock();
      if (node == nullptr) break;
      node->release();
    }
  }
}

time_point timer_thread::wakes_at(timer_clock clock) const noexcept {
  return time_point(time_point::duration(wakes_at_[static_cast<std::size_t>(clock)].load()));
}

void timer_thread::set_wakes_at(timer_clock clock, time_point when) noexcept {
  wakes_at_[static_cast<std::size_t>(clock)].store(when.time_since_epoch().count());
}

bool timer_thread::has_due() const noexcept {
  const time_point by_pool = wakes_at(timer_clock::pool);
  return wakes_at(timer_clock::real) <= os::now() || (by_pool != never && by_pool <= pool_.clock().now());
}

/// Null if none is due. The lanes take turns, so that a flood in one holds up no other.
timer* timer_thread::take_due() noexcept {
  set_wakes_at(timer_clock::pool, never);
  set_wakes_at(timer_clock::real, never);
  const time_point real_now = os::now();
  const time_point pool_now = pool_.clock().now();
  for (std::size_t left = lanes_.size(); left != 0; --left) {
    const std::size_t index = std::exchange(next_lane_, (next_lane_ + 1) % lanes_.size());
    const timer_clock clock = index == 0 ? timer_clock::real : timer_clock::pool;
    const std::lock_guard lock(lanes_[index].guard);
    const timer_heap::step found = lanes_[index].timers.take_due(index == 0 ? real_now : pool_now);
    if (found.next < wakes_at(clock)) set_wakes_at(clock, found.next);
    if (found.due == nullptr) continue;
    // It looks again as soon as this one has expired.
    set_wakes_at(timer_clock::pool, time_point::min());
    set_wakes_at(timer_clock::real, time_point::min());
    return found.due;
  }
  return nullptr;
}

void timer_thread::expect_user_code() noexcept {
  if (timer_thread* self = per_thread<running_timer_thread>().self) self->start_relief();
}

void timer_thread::start_relief() noexcept {
  std::list<side_thread> ended;
  std::unique_lock lock(guard_);
  if (closed_ || per_thread<running_timer_thread>().number != threads_started_) return;
  in_user_code_ = true;
  ++calls_of_user_code_;
  constexpr std::size_t most_blocked = 64;
  if (has_relief_ || acting_ >= most_blocked) return;
  if (const auto first = std::ranges::find(side_threads_, true, &side_thread::has_ended);
      first != side_threads_.end()) {
    ended.splice(ended.end(), side_threads_, first);
  }
  try {
    std::list<side_thread> added(1);
    auto body = [this, &relief = added.front(), owner = keep_alive(pool_)] { relieve_if_slow(relief); };
    added.front().handle = os::start_thread(name_, std::move(body), {}, attributes_);
    side_threads_.splice(side_threads_.end(), added);
    has_relief_ = true;
  } catch (const std::exception&) {
    // Ignored: the other deadlines then wait for this action.
  }
  lock.unlock();
  if (!ended.empty()) ended.front().handle.join();
}

void timer_thread::relieve_if_slow(side_thread& self) noexcept {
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

void timer_thread::run(unsigned number) noexcept {
  per_thread<running_timer_thread>() = {this, number};
  std::unique_lock lock(guard_);
  if (thread_handle predecessor = number == threads_started_ ? std::move(predecessor_) : thread_handle()) {
    lock.unlock();
    predecessor.join();
    lock.lock();
  }
  while (!closed_ && number == threads_started_) {
    if (timer* due = take_due()) {
      ++acting_;
      lock.unlock();
      due->expire(pool_);
      due->release();
      lock.lock();
      --acting_;
      if (number == threads_started_) in_user_code_ = false;
      continue;
    }
    idle_.notify_all();
    const time_point wake_at = has_due() ? os::now()
                                         : std::min(pool_.clock().real_time_of(wakes_at(timer_clock::pool)),
                                                    wakes_at(timer_clock::real));
    lock.unlock();
    sleeper_.park_punctually(wake_at);
    lock.lock();
  }
  const auto relieved = std::ranges::find(side_threads_, number, &side_thread::number);
  if (relieved != side_threads_.end()) relieved->has_ended = true;
  idle_.notify_all();
}

}  // namespace millrace::detail
