#pragma once

#include "base/intrusive_list.hpp"
#include "base/thread_number.hpp"

#include <millrace/task.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <cstdint>
#include <utility>

namespace millrace::detail {

class task_owner;

enum class timer_clock : std::uint8_t { pool, real };

/// A node that has a pool's `timer_thread` call expire() at some time. Setting and cancelling one take
/// constant time and no memory.
class timer {
 public:
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;

  /// When it will expire, or `never`. That is reset before expire() is called, so expire() sees whatever a
  /// thread did before it found the timer set.
  [[nodiscard]] time_point due() const noexcept { return time_point(time_point::duration(due_.load())); }

  /// On the timer thread, with no lock held.
  virtual void expire(task_owner& pool) noexcept = 0;
  /// These keep the node alive from when it is set until it is cancelled or has expired. One that is part of
  /// the pool needs neither.
  virtual void retain() noexcept {}
  virtual void release() noexcept {}

 protected:
  explicit timer(timer_clock clock) noexcept
      : clock_(clock), lane_(static_cast<std::uint8_t>(unique_thread_number())) {}
  ~timer() = default;

 private:
  friend class timer_heap;
  friend class timer_thread;

  // Guarded by the lock of its lane, but for reading due_.
  list_hook in_heap_;
  atomic<time_point::rep> due_{never.time_since_epoch().count()};

  const timer_clock clock_;
  const std::uint8_t lane_;  // By the thread that made it, so that workers do not share a lock.
};

/// A timer that owns its action, which runs at most once and must not throw.
class alarm final : public timer, public recycled, public boost::intrusive_ref_counter<alarm> {
 public:
  alarm(timer_clock clock, task action) noexcept : timer(clock), action_(std::move(action)) {}

  void expire(task_owner& /*pool*/) noexcept override { action_(); }
  void retain() noexcept override { intrusive_ptr_add_ref(this); }
  void release() noexcept override { intrusive_ptr_release(this); }

 private:
  task action_;
};

using alarm_ptr = boost::intrusive_ptr<alarm>;

}  // namespace millrace::detail
