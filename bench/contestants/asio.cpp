// asio::thread_pool, and Asio's timers on it.

#include "workloads/asio.hpp"

#include <boost/asio/async_result.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace bench {
namespace {

asio::awaitable<std::size_t> as_coroutine(echo_task task) { co_return task(); }

struct asio_pool {
  explicit asio_pool(const settings& given) : context(given.workers) {}

  void post(auto task) { asio::post(context, std::move(task)); }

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

  asio::thread_pool context;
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
  // Smaller and faster than steady_timer, which erases the executor's type.
  using timer = asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::thread_pool::executor_type>;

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

workload_table workloads() { return asio_workloads<asio_pool, asio_timers>(); }

}  // namespace bench
