#pragma once

#include <millrace/queues.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace millrace::detail {

class gate;
class fifo_queue;
class pool_reports;

/// A queue of tasks with an exact bound, against which both tasks and reservations count.
///
/// Only try_push(), commit(), try_pop(), evict(), withdraw(), purge() and visit_oldest() may run user code;
/// the rest may be called with the pool's lock held.
class run_queue {
 public:
  run_queue() = default;
  run_queue(const run_queue&) = delete;
  run_queue& operator=(const run_queue&) = delete;
  virtual ~run_queue() = default;

  virtual fifo_queue* as_fifo() noexcept { return nullptr; }
  /// A gate that every task must pass before it gets here, or null.
  virtual gate* own_gate() noexcept { return nullptr; }

  /// Takes `work`. Returns false, leaving it, if the queue is full or closed. An exception uses up no room.
  virtual bool try_push(task& work) {
    if (!try_reserve(0)) return false;
    commit(work);
    return true;
  }

  /// Makes a reservation within the limit plus `allowance`. The same thread must commit() or unreserve().
  virtual bool try_reserve(std::ptrdiff_t allowance) noexcept = 0;
  /// Makes a reservation whatever the limit, and even once closed.
  virtual void force_reserve() noexcept = 0;
  /// Fills the caller's reservation with `work`. After an exception the reservation is gone.
  virtual void commit(task& work) = 0;
  virtual void unreserve() noexcept = 0;

  /// `out` must be empty.
  virtual bool try_pop(task& out) noexcept = 0;
  /// Takes the task to evict, and turns its room into the caller's reservation. Fails once closed.
  virtual bool evict(task& out) noexcept = 0;
  /// Removes `record`, to which the caller holds a reference. Of the threads that race to pop, evict or
  /// withdraw a task, only one succeeds.
  virtual bool withdraw(task_record& record) noexcept = 0;

  /// Tasks plus reservations; may be stale. A reservation being filled may count twice, but is never missed.
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;

  /// Tasks plus reservations. Each push and pop either is counted here, or happens after this call and sees
  /// what the caller wrote before it. That is the fence against lost wake-ups: see `published_state`.
  virtual std::size_t synced_size() noexcept = 0;

  /// Tasks ever stored.
  [[nodiscard]] virtual std::uint64_t pushed() const noexcept = 0;

  virtual void set_limit(std::size_t limit) noexcept = 0;
  /// After this, try_push() and try_reserve() fail.
  virtual void close() noexcept = 0;
  /// Frees the tombstones of withdrawn tasks.
  virtual void purge() noexcept = 0;
  /// Frees the memory that a burst left behind.
  virtual void trim() noexcept {}
  /// `visit` must run no user code.
  virtual void visit_oldest(const std::function<void(const task&)>& visit) = 0;

  static constexpr bool has_room(std::size_t occupied, std::size_t limit, std::ptrdiff_t allowance) noexcept {
    const auto needed = static_cast<std::ptrdiff_t>(occupied) - allowance;
    return needed < 0 || static_cast<std::size_t>(needed) < limit;
  }

 protected:
  /// Clearing tombstones only when they outnumber the tasks keeps its cost constant per task.
  static constexpr bool worth_purging(std::size_t tombstones, std::size_t live) noexcept {
    return tombstones > live && tombstones > (controlled ? 0 : 32);
  }
};

/// The task queue of the pool whose worker this thread is, and the worker's index.
struct queue_affinity {
  const run_queue* queue = nullptr;
  std::size_t index = 0;
};

/// While this exists, a worker pushes and reserves as any other thread does, and not in a deque of its own.
class at_back_of_queue {
 public:
  at_back_of_queue() noexcept : own_(std::exchange(per_thread<queue_affinity>(), {})) {}
  at_back_of_queue(const at_back_of_queue&) = delete;
  at_back_of_queue& operator=(const at_back_of_queue&) = delete;
  ~at_back_of_queue() { per_thread<queue_affinity>() = own_; }

 private:
  queue_affinity own_;
};

struct queue_maker {
  /// The factory of one of the library's own queues.
  static queue_factory built_in(
      std::function<std::unique_ptr<run_queue>(std::size_t max_threads)> make) noexcept {
    queue_factory factory;
    factory.built_in_ = std::move(make);
    return factory;
  }

  static std::unique_ptr<run_queue> make(const queue_factory& factory, std::size_t max_threads,
                                         const pool_reports& reports);
};

}  // namespace millrace::detail
