#pragma once

#include <millrace/detail/sync.hpp>
#include <millrace/queues.hpp>
#include <millrace/task.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace millrace::detail {

class fair_queue;
class fifo_queue;
class hooks;

/// A queue of tasks with an exact bound. A place is held by a task or by a reservation.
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
  virtual fair_queue* as_fair() noexcept { return nullptr; }

  /// Takes `work`, or leaves it if the queue is full or closed. After an exception it holds no place.
  virtual bool try_push(task& work) = 0;

  /// Takes a place under the limit plus `allowance`. The same thread then calls commit() or unreserve().
  virtual bool try_reserve(std::ptrdiff_t allowance) noexcept = 0;
  /// The same whatever the limit, and even once closed.
  virtual void force_reserve() noexcept = 0;
  /// After an exception the reservation is gone.
  virtual void commit(task& work) = 0;
  virtual void unreserve() noexcept = 0;

  /// `out` is empty.
  virtual bool try_pop(task& out) noexcept = 0;
  /// Takes the task to sacrifice, and turns its place into the caller's reservation. Fails once closed.
  virtual bool evict(task& out) noexcept = 0;
  /// Frees the place of `record`, to which the caller holds a reference. True for only one of those who pop,
  /// evict or withdraw it.
  virtual bool withdraw(task_record& record) noexcept = 0;

  /// Places held, as of a moment ago. A reservation that is being filled may count twice, but always counts.
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;

  /// Places held. Each push and pop either is counted here, or happens after this call and sees what the
  /// caller wrote before it. That is the fence against lost wake-ups: see `published_state`.
  virtual std::size_t synced_size() noexcept = 0;

  /// Tasks ever stored.
  [[nodiscard]] virtual std::uint64_t pushed() const noexcept = 0;

  virtual void set_limit(std::size_t limit) noexcept = 0;
  /// No place is given out after this.
  virtual void close() noexcept = 0;
  /// Frees the tombstones of withdrawn tasks.
  virtual void purge() noexcept = 0;
  /// Frees the memory that a burst left behind.
  virtual void trim() noexcept {}
  /// `visit` runs no user code.
  virtual void visit_oldest(const std::function<void(const task&)>& visit) = 0;

  static constexpr bool has_room(std::size_t held, std::size_t limit, std::ptrdiff_t allowance) noexcept {
    const auto needed = static_cast<std::ptrdiff_t>(held) - allowance;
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

/// Meanwhile a worker reserves and fills places as any other thread does, and not in a deque of its own.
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
  static std::unique_ptr<run_queue> make(const queue_factory& factory, std::size_t max_threads,
                                         const hooks& reports);
};

}  // namespace millrace::detail
