// asio::thread_pool, and Asio's timers on it.

#include "workloads/asio.hpp"
#include "workloads/requests.hpp"
#include "workloads/steps.hpp"

#include <atomic>
#include <boost/asio/append.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/require.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace bench {
namespace {

// Smaller and faster than steady_timer, which erases the executor's type.
using timer = asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::thread_pool::executor_type>;

asio::awaitable<std::size_t> as_coroutine(echo_task task) { co_return task(); }

asio::awaitable<void> as_coroutine(working_task task) { co_return task(); }

/// Awaits `width` operations from `make` together.
asio::awaitable<void> in_parallel_group(std::size_t width, auto make) {
  std::vector<decltype(make())> operations;
  operations.reserve(width);
  while (operations.size() < width) operations.push_back(make());
  auto group = asio::experimental::make_parallel_group(std::move(operations));
  co_await group.async_wait(asio::experimental::wait_for_all(), asio::use_awaitable);
}

struct asio_pool {
  explicit asio_pool(const settings& given) : context(given.workers) {}

  void post(auto task) { asio::post(context, std::move(task)); }
  auto executor_for(std::size_t /*connection*/) { return context.get_executor(); }

  /// What Asio offers for bringing a result back from another executor.
  asio::awaitable<std::size_t> offload(echo_task task) {
    return asio::co_spawn(context, as_coroutine(task), asio::use_awaitable);
  }

  /// The least that a user could write instead: two posts, with no exceptions and no cancellation.
  asio::awaitable<std::size_t> offload_with_token(echo_task task) {
    const auto start = [this, task](auto handler) {
      auto home = asio::make_work_guard(handler);
      post([task, home = std::move(home), handler = std::move(handler)]() mutable {
        asio::post(home.get_executor(),
                   [result = task(), handler = std::move(handler)]() mutable { std::move(handler)(result); });
      });
    };
    return asio::async_initiate<const asio::use_awaitable_t<>&, void(std::size_t)>(start,
                                                                                   asio::use_awaitable);
  }

  /// As with a group's members, each can throw and be cancelled.
  asio::awaitable<void> fan_out(working_task task, std::size_t width) {
    return in_parallel_group(
        width, [this, task] { return asio::co_spawn(context, as_coroutine(task), asio::deferred); });
  }

  /// The least that a user could write instead, with neither.
  asio::awaitable<void> fan_out_by_posts(working_task task, std::size_t width) {
    const auto work = [task] {
      task();
      return asio::deferred_t::values();
    };
    return in_parallel_group(width, [this, work] { return asio::post(context, asio::deferred(work)); });
  }

  asio::thread_pool context;
};

struct pool_with_strands {
  explicit pool_with_strands(const settings& given)
      : pool(given),
        strands(given, [this](std::size_t /*number*/) { return asio::make_strand(pool.context); }) {}
  void post(auto task) { asio::post(strands.next(), std::move(task)); }
  asio_pool pool;
  rotation<asio::strand<asio::thread_pool::executor_type>> strands;
};

struct coroutine_steps : asio_pool {
  using asio_pool::asio_pool;

  void submit(std::size_t /*client*/, auto step) {
    // Without blocking.never, co_spawn would run each step inside the one before, until the stack overflowed.
    const auto executor = asio::require(context.get_executor(), asio::execution::blocking.never);
    asio::co_spawn(asio::make_strand(executor), step_as_coroutine(step), asio::detached);
  }
};

/// A request that its task or its timer completes, whichever is first.
template <class Handler>
struct timed_request {
  timed_request(asio::thread_pool& pool, Handler waiting)
      : deadline(pool, step_timeout), handler(std::move(waiting)) {}

  /// Posts, so that the caller does not resume inside the key's strand.
  void complete(boost::system::error_code error) {
    if (!completed.exchange(true)) asio::post(asio::append(std::move(handler), error));
  }

  timer deadline;
  Handler handler;
  std::atomic<bool> completed{false};
};

/// Has a strand for each key.
struct key_steps : asio_pool {
  explicit key_steps(const settings& given) : asio_pool(given) {
    strands.reserve(given.clients);
    while (strands.size() < given.clients) strands.push_back(asio::make_strand(context));
  }

  void submit(std::size_t client, auto step) { asio::post(strands[client], step); }

  /// The least that a user could write for a key and a timeout: no tenant, exceptions or cancellation.
  asio::awaitable<void> request(std::size_t client, step_task task) {
    const auto start = [this, client, task]<class Handler>(Handler handler) {
      auto state = std::allocate_shared<timed_request<Handler>>(asio::recycling_allocator<void>(), context,
                                                                std::move(handler));
      state->deadline.async_wait([state](boost::system::error_code error) {
        if (!error) state->complete(asio::error::timed_out);
      });
      asio::post(strands[client], [task, state = std::move(state)] {
        task();
        state->deadline.cancel();
        state->complete({});
      });
    };
    return asio::async_initiate<const asio::use_awaitable_t<>&, void(boost::system::error_code)>(
        start, asio::use_awaitable);
  }

  std::vector<asio::strand<asio::thread_pool::executor_type>> strands;
};

class asio_timers {
 public:
  explicit asio_timers(const settings& given) : pool_(given.workers) {}
  ~asio_timers() {
    pool_.stop();
    pool_.join();
  }

  void make_slots(std::size_t count) {
    slots_.reserve(count);
    while (slots_.size() < count) slots_.emplace_back(pool_);
  }

  void schedule(std::size_t slot, nanoseconds delay) {
    slots_[slot].expires_after(delay);
    slots_[slot].async_wait([](boost::system::error_code error) {
      if (error == asio::error::operation_aborted) ledger::count();
    });
  }

  void cancel(std::size_t slot) { slots_[slot].cancel(); }

  clock::time_point repeat(nanoseconds first, nanoseconds period, std::function<void()> run) {
    make_slots(1);
    run_ = std::move(run);
    const auto due = clock::now() + first;
    run_from(due, period);
    return due;
  }

 private:
  void run_from(clock::time_point due, nanoseconds period) {
    slots_.front().expires_at(due);
    slots_.front().async_wait([this, due, period](boost::system::error_code error) {
      if (error) return;
      run_();
      run_from(due + period, period);
    });
  }

  asio::thread_pool pool_;
  std::vector<timer> slots_;
  std::function<void()> run_;
};

}  // namespace

workload_table workloads() {
  workload_table table = asio_workloads<asio_pool, asio_timers>();
  table.insert({{"serial", flood<pool_with_strands, working_task>},
                {"lines-key", task_lines<key_steps>},
                {"lines-coroutine-task", task_lines<coroutine_steps>},
                {"lines-request", request_lines<key_steps>},
                {"fan-out", fan_out<asio_pool, &asio_pool::fan_out>},
                {"fan-out-posts", fan_out<asio_pool, &asio_pool::fan_out_by_posts>}});
  return table;
}

}  // namespace bench
