#pragma once

#include "runtime/strand_coroutine.hpp"
#include "runtime/strand_queue.hpp"

#include <millrace/detail/strand_api.hpp>
#include <millrace/detail/sync.hpp>
#include <millrace/task.hpp>

#include <cstdint>
#include <memory>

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
  [[nodiscard]] bool encloses_this_thread() const noexcept;
  /// Null unless it was made for a coroutine task.
  [[nodiscard]] strand_coroutine* coroutine() const noexcept { return coroutine_.get(); }

  // For a strand that has a coroutine.
  /// Whether a thread could enter now. The coroutine is told to announce_move() when that next comes about.
  bool watch() noexcept;
  /// Runs the handlers on this thread, unless there are none or another thread is inside.
  bool try_run();

  static bool is_ticket(const task& handler) noexcept { return strand_of(handler) != nullptr; }
  /// Takes stale tickets off the front of the queues to which this worker and outside threads post.
  static void drop_stale_tickets(pool_core& pool) noexcept;

 private:
  class inside;
  class hold;

  static const task_operations ticket_operations;
  static strand_state* strand_of(const task& ticket) noexcept;
  static void run_ticket(void* storage);
  static void drop_ticket(void* storage) noexcept;

  [[nodiscard]] bool is_coroutine_task() const noexcept;
  void post_to_shared(std::unique_ptr<strand_handler> handler, bool may_run_here);
  void push(std::unique_ptr<strand_handler> handler);
  void run_and_leave(hold& held);
  void leave(hold& held) noexcept;
  void wake(hold& held, bool needs_ticket);

  pool_core& pool_;
  const std::unique_ptr<strand_coroutine> coroutine_;
  const strand_ptr shared_;
  strand_queue queue_;
  /// The two add up to the references. Asio copies an executor many times for each step of a coroutine, so
  /// the thread that is inside counts without atomics. It has a `hold`, which keeps the first above zero.
  atomic<std::int64_t> references_{0};
  std::int64_t references_inside_ = 0;
};

/// Null outside any strand.
strand_state* current_strand() noexcept;
/// Null unless this thread is in a step of a coroutine task.
strand_coroutine* current_coroutine() noexcept;

/// Meanwhile this thread is in no strand. For a task that runs inside the wait of a strand's handler.
class outside_strands {
 public:
  outside_strands() noexcept;
  outside_strands(const outside_strands&) = delete;
  outside_strands& operator=(const outside_strands&) = delete;
  ~outside_strands();

  /// The strands that a thread is inside, innermost first.
  struct chain {
    strand_state* strand = nullptr;
    const chain* outer = nullptr;
  };

 private:
  chain hidden_;
};

}  // namespace millrace::detail
