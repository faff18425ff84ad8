// Every call from a lower layer into the runtime arrives here.

#include "runtime/pool.hpp"

#include "runtime/awaited.hpp"
#include "runtime/backpressure.hpp"
#include "runtime/blocking.hpp"
#include "runtime/coroutines.hpp"
#include "runtime/departure.hpp"
#include "runtime/execution.hpp"
#include "runtime/preparation.hpp"
#include "runtime/releasing.hpp"
#include "runtime/sizer.hpp"
#include "runtime/spares.hpp"
#include "runtime/spawning.hpp"
#include "runtime/termination.hpp"
#include "runtime/turns.hpp"
#include "runtime/watchdog.hpp"
#include "runtime/worker_thread.hpp"

#include <optional>
#include <utility>

namespace millrace::detail {
namespace {

class whole_pool final : public pool_core {
 public:
  whole_pool(pool_config config, pool_options& options, schedule_options scheduling, pool_host lent)
      : pool_core(std::move(config), options, scheduling, lent), clock_jumps_(clock(), [this] {
          update_quietly([](scheduler& state) { state.clock_jumped(); });
          deadlines().wake();
        }) {
    if (options.watchdog) watchdog_.emplace(*this, std::move(*options.watchdog));
  }

 private:
  void run(const effects& wanted) noexcept override {
    if (!wanted.released.empty()) queue_released(*this, wanted.released);
    if (wanted.wake_io_thread) io_thread().sleeper().unpark();
    if (wanted.wake_runner) runner().wakeup.unpark();
    if (wanted.release_work_guard) io().release_work_guard();
    if (wanted.arm_watchdog) watchdog_->arm();
    if (wanted.start_sampling) sizer_.start();
    if (wanted.check_growth_at != never) deadlines().request(recurring_check::growth, wanted.check_growth_at);
    if (wanted.check_deadlines_at != never) {
      deadlines().request(recurring_check::deadlines, wanted.check_deadlines_at);
    }
    if (wanted.wake_wall_thread) wall_waiter().wake();
    if (wanted.spawn != spawn_cause::none) spawn_for_effect(*this, wanted.spawn);
    if (wanted.admit_waiters) admit_waiters(*this);
    if (wanted.terminate) terminate(*this);
  }

  void run_check(recurring_check check) noexcept override {
    if (check == recurring_check::deadlines) return enforce_deadline(*this);
    if (check == recurring_check::watchdog) return watchdog_->look();
    update([](scheduler& state) { state.check_growth(); });
  }

  void run_worker(worker& self, std::string_view thread_name, task& first) noexcept override {
    run_worker_thread(*this, self, thread_name, first);
  }

  void handler_posted(std::size_t queue_size) noexcept override {
    if (watchdog_) watchdog_->handler_posted(queue_size);
  }

  void remove_ended(task_record& record, task_location location) noexcept override {
    if (location == task_location::waiter_queue) return remove_ended_waiter(*this, record);
    if (location == task_location::delay_queue) return remove_from_timers(*this, record);
    if (location == task_location::held) return remove_from_held(*this, record);
    remove_from_queue(*this, record);
  }

  bool run_named(task_record& record, bool even_if_timed) noexcept override {
    return run_needed(*this, record, even_if_timed);
  }
  void run_handler_in_wait() noexcept override { detail::run_handler_in_wait(*this); }
  task_needs needs_of(task_record& record, const known_limits& is_known) override {
    return detail::needs_of(*this, record, is_known);
  }
  void lend_tenants_turn(task_record& borrower, const task_record& lender) noexcept override {
    update([&](scheduler& state) { state.lend_tenants_turn(borrower, lender, *this); });
  }

  staffing look_at_threads() override {
    return update_quietly([](scheduler& state) { return state.look_at_threads(); });
  }
  spare_call call_spare(spare_orders& orders) noexcept override {
    return update_quietly([&](scheduler& state) { return state.call_spare(orders); });
  }
  void watch_for_handlers(time_point real_time) noexcept override {
    update_quietly([=](scheduler& state) { state.watch_for_handlers(real_time); });
  }
  bool start_spare() noexcept override { return detail::start_spare(*this); }
  void withdraw_spare_orders() noexcept override { detail::withdraw_spare_orders(*this); }

  bool begin_blocking(blocked_in where) noexcept override { return detail::begin_blocking(*this, where); }
  void end_blocking() noexcept override { detail::end_blocking(*this); }

  void add_coroutine(task_record& record) override {
    update([&](scheduler& state) { state.add_coroutine(record); });
  }

  void end_tenants_turn(task_record& record) noexcept override {
    task_turn* turn = turn_of(&record);
    if (turn == nullptr) return;
    detail::end_tenants_turn(*this, *turn);
    record.announce_need();
  }

  void end_coroutine(task_record& record, std::exception_ptr error, bool added,
                     bool on_worker) noexcept override {
    detail::end_coroutine(*this, record, std::move(error), added, on_worker);
  }

  std::optional<watchdog> watchdog_;
  sizer sizer_{*this};
  clock_subscription clock_jumps_;  // Last, so that its callback sees a whole pool.
};

}  // namespace

std::shared_ptr<pool_core> assemble_pool(pool_config config, pool_options& options,
                                         schedule_options scheduling, pool_host host) {
  return std::make_shared<whole_pool>(std::move(config), options, scheduling, host);
}

}  // namespace millrace::detail
