#pragma once

#include "asio_support/strand_coroutine.hpp"
#include "asio_support/strand_queue.hpp"

#include <cstdint>
#include <memory>
#include <utility>

namespace millrace::detail {

/// What the copies of one strand share. Thread-safe.
///
/// A strand that has handlers, and that no thread is inside, has one *ticket* in the pool's queue of
/// handlers. Whoever runs the ticket enters the strand, runs the handlers that were there, and leaves. A
/// worker that waits for the strand's coroutine may enter without it. The ticket is then stale, until the
/// strand has handlers again.
class strand_state : public recycled {
 public:
  /// `coroutine` and `shared` may be null. See make_coroutine_strand().
  strand_state(pool_core& pool, std::unique_ptr<strand_coroutine> coroutine, strand_ptr shared) noexcept
      : pool_(pool), coroutine_(std::move(coroutine)), shared_(std::move(shared)) {}

  void retain() noexcept;
  void release() noexcept;

  void post(std::unique_ptr<strand_handler> handler, bool may_run_here);
  /// The strand whose queue this one uses.
  [[nodiscard]] const strand_state& root() const noexcept { return shared_ ? *shared_ : *this; }
  [[nodiscard]] strand_state& root() noexcept { return shared_ ? *shared_ : *this; }
  [[nodiscard]] bool encloses_this_thread() const noexcept;
  /// Null unless the strand was made for a coroutine task.
  [[nodiscard]] strand_coroutine* coroutine() const noexcept { return coroutine_.get(); }

  // For a strand that has a coroutine.
  /// Returns whether a thread could enter now. The coroutine will announce_move() when one next can.
  bool watch() noexcept;
  /// Runs the handlers on this thread, unless there are none or another thread is inside.
  bool try_run();
  /// See make_guest_strand().
  void run_guest_step(scope_ptr branch, inline_call step);

  /// Takes stale tickets off the front of the queues to which this worker and outside threads post.
  static void drop_stale_tickets(pool_core& pool) noexcept;

 private:
  class inside;
  class hold;

  static const task_operations ticket_operations;
  static strand_state* strand_of(const task& ticket) noexcept;
  static record_ptr coroutine_of(const void* ticket) noexcept;
  static void run_ticket(void* storage);
  static void drop_ticket(void* storage) noexcept;

  [[nodiscard]] bool is_coroutine_task() const noexcept;
  void post_to_shared(std::unique_ptr<strand_handler> handler, bool may_run_here);
  void push(std::unique_ptr<strand_handler> handler);
  void run_and_leave(hold& held, bool is_ticket);
  void leave(hold& held) noexcept;
  void wake(hold& held, bool needs_ticket);

  pool_core& pool_;
  const std::unique_ptr<strand_coroutine> coroutine_;
  const strand_ptr shared_;
  strand_queue queue_;
  /// The sum of these two is the reference count. Asio copies an executor many times for each coroutine step,
  /// so the thread that is inside counts without atomics. Its `hold` keeps `references_` above zero.
  atomic<std::int64_t> references_{0};
  std::int64_t references_inside_ = 0;
};

/// Null outside any strand.
strand_state* current_strand() noexcept;
/// Null unless this thread is in a step of a coroutine task.
strand_coroutine* current_coroutine() noexcept;

}  // namespace millrace::detail
