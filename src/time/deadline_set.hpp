#pragma once

#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/task_record.hpp>
#include <millrace/duration.hpp>

#include <array>
#include <cstdint>

namespace millrace::detail {

/// One deadline of one task. It lives in the task's record.
class task_deadline {
 public:
  task_deadline() = default;
  task_deadline(const task_deadline&) = delete;
  task_deadline& operator=(const task_deadline&) = delete;

  /// By the pool's clock. It keeps this after it has left its set.
  [[nodiscard]] time_point when() const noexcept { return when_; }

 private:
  friend class deadline_set;

  time_point when_ = never;
  // Guarded by the set's lock. Linked, it owns a reference to its record.
  task_deadline* previous_ = nullptr;
  task_deadline* next_ = nullptr;
  task_record* record_ = nullptr;
};

/// The deadlines of a pool's tasks. Nearly none is reached, so adding and removing one take constant time and
/// no memory, and they are sorted only as their time draws near. Thread-safe.
///
/// It is a radix heap: a deadline is in the bucket of the highest bit in which it differs from the last that
/// fell due.
class alignas(line_size) deadline_set {
 public:
  struct due_deadline {
    record_ptr<> record{};  ///< Null if none is due.
    const task_deadline* deadline = nullptr;
    time_point next = never;  ///< If none is due: no later than the first that will be.
  };

  deadline_set() noexcept;

  /// `deadline` belongs to `record`, and is in no set. `never` only sets its time.
  void add(task_deadline& deadline, task_record& record, time_point when) noexcept;
  /// Does nothing if it has been taken. The caller holds a reference to its record.
  void remove(task_deadline& deadline) noexcept;
  /// The earliest, and of ties the first added.
  due_deadline take_due(time_point now) noexcept;

 private:
  struct bucket {
    task_deadline head;  // Of a ring. Its time is no later than any in the ring.
    [[nodiscard]] bool empty() const noexcept { return head.next_ == &head; }
  };

  void link(task_deadline& deadline) noexcept;
  static void unlink(task_deadline& deadline) noexcept;

  spin_lock guard_;  // Guards all below.
  time_point base_ = time_point::min();
  std::array<bucket, 65> buckets_;  // The first is for those at or before base_.
};

}  // namespace millrace::detail
