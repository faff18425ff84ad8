#pragma once

#include "core/gates/refused_producers.hpp"
#include "core/policy/holding.hpp"
#include "core/queues/run_queue.hpp"

#include <cstdint>

namespace millrace::detail {

/// The tasks that are admitted but may not run yet, and every step of a task whose limit is contended.
///
/// A held task has a place in the pool's capacity, but is not in the queue. So the queue's size still means
/// tasks that a worker can run, and this class lowers the queue's limit by one for each task that it holds.
///
/// Lock this object around every call, unless that says otherwise. Its lock comes after the pool's, and
/// before those of the gates, the queue and the records.
class alignas(line_size) held_tasks {
 public:
  held_tasks(run_queue& queue, std::size_t capacity) noexcept;

  void lock() const noexcept { guard_.lock(); }
  void unlock() const noexcept { guard_.unlock(); }

  // These need no lock.

  /// The places in the queue that tasks which may run can have.
  [[nodiscard]] std::size_t queue_limit() const noexcept { return queue_limit_.load(); }
  /// Takes the lock itself. Read it before the queue's size, and no task is missed on its way there.
  [[nodiscard]] bool has_any() const noexcept;

  // Reading.

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const permit_set_list& in_order() const noexcept { return held_; }
  [[nodiscard]] room_view room(std::size_t idle_workers) const noexcept;
  /// Tasks that were ever queued or held back.
  [[nodiscard]] std::uint64_t accepted() const noexcept;

  // Admission.

  /// Makes every permit pending, unless it is. After an exception none is bound.
  static void bind(permit_set& task);
  /// For a task that is bound.
  [[nodiscard]] gate_decision decide(const permit_set& task, std::size_t idle_workers,
                                     bool replaces) const noexcept;
  /// For a task that is bound, and for which the caller has reserved a place in the queue. Returns true if
  /// the task may run. Otherwise it is held, in that place, and the reservation is gone.
  bool enter(permit_set& task) noexcept;
  /// Admits a task that has no place in the queue, if it may run now. With `may_borrow` it will run on this
  /// thread, and may use a permit of a task that the thread is inside.
  bool try_enter_now(permit_set& task, bool may_borrow) noexcept;
  /// Whether a newcomer must enter after a producer that is waiting. Throws `std::bad_alloc`.
  bool is_behind_producer(permit_set& task);
  /// Gives a held task its record, and takes over one reference to that. It becomes runnable if it has all
  /// its permits by now.
  void fill(permit_set& task, task_record& record, permit_set_list& runnable) noexcept;

  // Leaving.

  /// Unbinds a task at any stage, and passes its permits to those next in line. Each task that this adds to
  /// `runnable` has a reserved place in the queue, which the caller must fill.
  void release(permit_set& task, bool only_workers, permit_set_list& runnable) noexcept;
  /// The same for a task that has acquired nothing.
  void unbind_all(permit_set& task) noexcept;
  /// The oldest held task. Empty if there is none, or its submitter has yet to fill it. Needs stop().
  task pop() noexcept;
  /// No held task becomes runnable from now on, so that `shutdown_now()` returns them in order.
  void stop() noexcept { is_stopped_ = true; }
  void set_capacity(std::size_t capacity) noexcept;

  // Waits.

  /// The permit for which a held task or a producer waits, of a gate that `holds_back`. Null if there is
  /// none.
  [[nodiscard]] static permit* permit_in_the_way(const permit_set& task) noexcept;
  /// Lets `borrower` pass its limit on the permit of `lender`. If that leaves a held task with all its
  /// permits, it is added to `runnable` or, if that is null, left to the caller without a place.
  void lend(permit& lender, permit& borrower, permit_set_list* runnable) noexcept;
  /// A permit of `wanted` that a task on this thread's stack could lend, or null.
  static permit* lender_on_this_thread(const permit& wanted) noexcept;
  /// Does nothing unless it is held.
  static void mark_needed(permit_set& task) noexcept;

  // Eviction.

  /// Keeps the place that an eviction frees from everybody else, until end_replacement().
  void begin_replacement() noexcept;
  void end_replacement() noexcept;

  [[nodiscard]] refused_producers& producers() noexcept { return producers_; }

 private:
  static bool advance(permit_set& task) noexcept;
  void stop_holding(permit_set& task) noexcept;
  void mark_runnable(permit_set& task) noexcept;
  void send_to_queue(permit_set& task, permit_set_list& runnable) noexcept;
  void release_from(permit* claim, bool only_workers, permit_set_list& runnable) noexcept;
  void update_queue_limit() noexcept;

  run_queue& queue_;
  atomic<std::size_t> queue_limit_;

  mutable spin_lock guard_;  // Guards all below, and writes to queue_limit_.
  std::size_t capacity_;
  permit_set_list held_;  // Each owns a reference to its record, once it has one.
  std::size_t size_ = 0;
  std::size_t replacements_ = 0;
  bool is_stopped_ = false;
  refused_producers producers_;
  std::uint64_t arrivals_ = 0, sent_to_queue_ = 0;
  mutable std::uint64_t accepted_so_far_ = 0;
};

}  // namespace millrace::detail
