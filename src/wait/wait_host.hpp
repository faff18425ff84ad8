// All that a wait knows of a pool.
#pragma once

#include "sync/thread_status.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/detail/strand_api.hpp>
#include <millrace/detail/task_record.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace millrace::detail {

class group_state;

/// A task or a group, for which a coroutine has started an operation.
struct awaited_work {
  record_ptr<> task{};
  std::shared_ptr<group_state> group{};
};

/// What keeps a task from going on.
enum class obstacle : std::uint8_t {
  none,    ///< It is running or on its way, or nothing that a wait could do would help it.
  thread,  ///< Any worker could start or resume it now.
  time,
  key,
  group,
  tenant,
  coroutine_limit
};

struct task_needs {
  obstacle lacks = obstacle::none;
  time_point real_due = never;  ///< For `time`, if it is known.
  const void* limit = nullptr;  ///< Tells one limit from another.
  /// Only for a limit that is not yet known: the tasks of which one must end first. One that is still being
  /// submitted is null.
  std::vector<record_ptr<>> holders{};
  std::vector<record_ptr<>> lenders{};  ///< Those holders that could lend their tenant's turn.
  std::vector<awaited_work> awaited{};  ///< Of a coroutine that has started, as is the next.
  strand_ptr strand{};                  ///< Here so that it is released outside the registry's lock.
};

using known_limits = std::function<bool(const void* limit)>;

/// A pool's threads at one moment.
struct staffing {
  std::size_t max_threads = 0;
  bool has_free_worker =
      false;  ///< Idle or starting. Also if there is none at all, which no spare would mend.
  bool has_idle_spare = false;
  std::vector<const thread_status*> busy{};  ///< Workers, and then spares.
  std::size_t busy_workers = 0;
  const thread_status* runner = nullptr;
  bool handlers_wait = false;
  time_point last_progress{};  ///< In real time.
};

struct spare_orders {
  std::vector<record_ptr<>> tasks{};  ///< The last goes first.
  bool runs_handlers = false;
};

enum class spare_call : std::uint8_t { answered, needs_thread, none_left };

class wait_host : public task_owner {
 public:
  static wait_host* of(task_owner* pool) noexcept { return static_cast<wait_host*>(pool); }

  // For one of the pool's workers or spares.
  /// Runs `record`, or the steps that it has ready, if it is this pool's and may go on. A plain task that has
  /// a timeout could keep this thread past it, and so needs `even_if_timed`. True if it ran or ended it.
  virtual bool run_named(task_record& record, bool even_if_timed) noexcept = 0;
  /// For a spare, when there can be no more.
  virtual void run_handler_in_wait() noexcept = 0;
  /// Null unless the pool has spares, and may run only one thread at a time.
  virtual baton* baton_in_use() noexcept = 0;
  /// Takes back what the spares were told to do.
  virtual void withdraw_spare_orders() noexcept = 0;

  // These run no user code, and are called under the registry's lock.
  /// For a task that this pool holds or runs. A coroutine will announce_move() when it next has a step ready.
  virtual task_needs needs_of(task_record& record, const known_limits& is_known) = 0;
  virtual staffing look_at_threads() = 0;
  /// Leaves any earlier orders in `orders`. After `needs_thread` the caller calls start_spare().
  virtual spare_call call_spare(spare_orders& orders) noexcept = 0;
  /// Once a handler waits and no worker is idle, requests a review for `real_time`.
  virtual void watch_for_handlers(time_point real_time) noexcept = 0;
  /// For those who wait until the pool is at rest.
  virtual void waits_changed() noexcept = 0;
  [[nodiscard]] virtual const std::string& name() const noexcept = 0;

  // These may run user code.
  /// False if the thread factory fails.
  virtual bool start_spare() noexcept = 0;
  /// Does nothing unless `lender` is still among the `lenders` of `borrower`.
  virtual void lend_tenants_turn(task_record& borrower, const task_record& lender) noexcept = 0;

  /// Until then a review of its own waits is left to the `review_alarm`. Guarded by the registry's lock.
  time_point reviews_pause_until = time_point::min();

 protected:
  ~wait_host() = default;
};

}  // namespace millrace::detail
