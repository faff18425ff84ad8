// The one place that knows every feature. To add one, add a member here.

#include "api/assembly.hpp"

#include "asio_support/completion_thread.hpp"
#include "asio_support/coroutine_bound.hpp"
#include "asio_support/coroutine_tasks.hpp"
#include "base/review_alarm.hpp"
#include "core/pool/bounded_pool.hpp"
#include "groups/open_groups.hpp"
#include "groups/request_inheritance.hpp"
#include "io/io_start.hpp"
#include "io/pool_io.hpp"
#include "limits/key_gate.hpp"
#include "locals/inheritance.hpp"
#include "observe/watchdog.hpp"
#include "process/pool_list.hpp"
#include "sizing/sizer.hpp"
#include "time/deadlines.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/producer_wait.hpp"
#include "wait/spare_loop.hpp"
#include "wait/spare_threads.hpp"

#include <chrono>
#include <tuple>
#include <utility>

namespace millrace::detail {

namespace {

bookkeeping bookkeeping_for(const pool_options& options) noexcept {
  if (options.watchdog) return bookkeeping::ids;
  return options.timing || options.shedding ? bookkeeping::times : bookkeeping::none;
}

class whole_pool final : public bounded_pool {
 public:
  whole_pool(pool_config config, pool_options& options, schedule_options scheduling, pool_host lent)
      : bounded_pool(std::move(config), options, bookkeeping_for(options), lent),
        keys_(*this, options.max_per_key),
        scheduled_(*this, scheduling),
        io_(*this, options.timing, options.busy_poll),
        coroutine_bound_(*this, options.max_coroutines),
        coroutines_(*this, coroutine_bound_, options.timing),
        completions_{{name() + "-done", attributes()}},
        stacks_{std::move(options.stacks)},
        watchdog_(options.watchdog ? std::make_unique<watchdog>(*this, std::move(*options.watchdog))
                                   : nullptr) {}

  /// The services that other code finds with service_of().
  auto services_by_type() noexcept {
    return std::tie(scheduled_, sizer_, spares_, coroutines_, completions_, open_groups_, keys_, stacks_);
  }

 private:
  void block_for_room(task& work, std::chrono::nanoseconds timeout, time_point cancel_at) override {
    block_until_admitted(*this, work, timeout, cancel_at);
  }

  void clock_jumped() noexcept {
    update_quietly([this](scheduler& state) {
      state.wake_all_workers();
      scheduled_.clock_jumped(state);
    });
    review_alarm::of_process().request();
    timers().wake();
  }

  locals_inheritance locals_{*this};
  request_inheritance requests_{*this};
  key_gate keys_;
  deadline_service deadlines_{*this};
  scheduled_tasks scheduled_;
  pool_io io_;
  io_thread_retry io_retry_{*this};
  sizer sizer_{*this};
  spare_threads spares_{*this, serve_as_spare};
  coroutine_bound coroutine_bound_;
  coroutine_tasks coroutines_;
  pool_completions completions_;
  open_groups open_groups_;
  pool_stacks stacks_;
  std::unique_ptr<watchdog> watchdog_;
  // Last, so that other threads see only a fully constructed pool.
  listed_pool listed_{*this};
  clock_subscription clock_jumps_{clock(), [this] { clock_jumped(); }};
};

}  // namespace

template <class Service>
Service& service_of(const pool_core& pool) noexcept {
  return std::get<Service&>(static_cast<whole_pool&>(const_cast<pool_core&>(pool)).services_by_type());
}

template scheduled_tasks& service_of(const pool_core&) noexcept;
template sizer& service_of(const pool_core&) noexcept;
template spare_threads& service_of(const pool_core&) noexcept;
template coroutine_tasks& service_of(const pool_core&) noexcept;
template pool_completions& service_of(const pool_core&) noexcept;
template open_groups& service_of(const pool_core&) noexcept;
template key_gate& service_of(const pool_core&) noexcept;
template pool_stacks& service_of(const pool_core&) noexcept;

std::shared_ptr<pool_core> assemble_pool(pool_config config, pool_options& options,
                                         schedule_options scheduling, pool_host host) {
  return std::make_shared<whole_pool>(std::move(config), options, scheduling, host);
}

}  // namespace millrace::detail
