// Millrace. A producer that finds a bounded queue full waits for room.

#include <millrace/millrace.hpp>
#ifdef BENCH_HAS_LOCKFREE
#include <millrace/lockfree.hpp>
#endif

#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <latch>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "workloads/asio.hpp"
#include "workloads/requests.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

millrace::queue_factory queue_named(const std::string& name) {
  if (name == "fifo") return millrace::queues::fifo();
  if (name == "fair") return millrace::queues::fair();
  if (name == "priority") return millrace::queues::priority();
  if (name == "work-stealing") return millrace::queues::work_stealing();
#ifdef BENCH_HAS_LOCKFREE
  if (name == "lockfree") return millrace::queues::lockfree();
#endif
  throw std::invalid_argument("--queue: this build has no queue named " + name);
}

void turn_on(const std::string& feature, millrace::pool_options& options) {
  if (feature == "timing") {
    options.timing = true;
  } else if (feature == "watchdog") {
    options.watchdog.emplace();
  } else if (feature == "shedding") {
    options.shedding.emplace();
  } else if (feature == "observer") {
    options.observers.push_back(std::make_shared<millrace::observer>());
  } else if (feature == "decorate") {
    options.decorate = [](millrace::task body) -> millrace::task {
      return [body = std::move(body)]() mutable { std::move(body)(); };
    };
  } else if (feature == "busy-poll") {
    options.busy_poll = 100us;
  } else if (feature != "none") {
    throw std::invalid_argument("--feature: " + feature +
                                " is not timing, watchdog, shedding, observer, decorate, busy-poll or none");
  }
}

millrace::pool_options options_for(const settings& given) {
  millrace::pool_options options{.core_threads = given.workers,
                                 .max_threads = given.workers,
                                 .queue_capacity = given.capacity.value_or(millrace::unbounded),
                                 .queue = queue_named(given.queue),
                                 .on_full = millrace::rejection::wait()};
  turn_on(given.feature, options);
  return options;
}

struct millrace_pool {
  explicit millrace_pool(const settings& given) : context(options_for(given)) {
    context.prestart_core_threads();
  }

  void post(auto task) { context.execute(std::move(task)); }
  bool offer(auto task) { return !context.try_execute(std::move(task)); }
  std::size_t call(auto task) { return context.submit(std::move(task)).get(); }
  [[nodiscard]] std::size_t shed_count() const { return context.stats().expired; }
  auto executor_for(std::size_t /*connection*/) { return context.get_executor(); }

  millrace::future<std::size_t> offload(echo_task task) { return context.submit(task); }
  auto offload_with_token(echo_task task) { return context.submit(task, asio::use_awaitable); }

  asio::awaitable<void> fan_out(working_task task, std::size_t width) {
    millrace::task_group group(context);
    for (; width != 0; --width) group.execute(task);
    co_await group.async_join();
  }

  millrace::thread_pool_executor context;
};

std::string client_name(std::size_t number) { return "client-" + std::to_string(number); }

struct pool_with_keys {
  explicit pool_with_keys(const settings& given) : keys(given, client_name), pool(given) {}
  void post(auto task) { pool.context.execute({.key = keys.next()}, std::move(task)); }
  rotation<std::string> keys;
  millrace_pool pool;
};

struct pool_with_tenants {
  explicit pool_with_tenants(const settings& given) : tenants(given, client_name), pool(given) {}
  void post(auto task) { pool.context.execute({.tenant = tenants.next()}, std::move(task)); }
  rotation<std::string> tenants;
  millrace_pool pool;
};

/// Every task has a deadline, which none reaches.
struct pool_with_max_wait {
  explicit pool_with_max_wait(const settings& given) : pool(given) {}
  void post(auto task) { pool.context.execute({.max_wait = 1h}, std::move(task)); }
  millrace_pool pool;
};

/// Has used deadlines and cancellation, and does so no longer.
struct pool_with_a_past : millrace_pool {
  explicit pool_with_a_past(const settings& given) : millrace_pool(given) {
    for (int left = 100; left != 0; --left) context.submit({.max_wait = 1h, .timeout = 1h}, [] {}).cancel();
    if (!context.wait_idle(1min)) throw std::runtime_error("the pool did not come to rest");
  }
};

std::vector<std::string> numbered_names(const std::string& prefix, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  while (names.size() < count) names.push_back(prefix + std::to_string(names.size()));
  return names;
}

struct plain_steps : millrace_pool {
  using millrace_pool::millrace_pool;
  void submit(std::size_t /*client*/, auto step) { context.execute(step); }
};

struct priority_steps : millrace_pool {
  using millrace_pool::millrace_pool;
  void submit(std::size_t /*client*/, auto step) { context.execute({.priority = 1}, step); }
};

struct timeout_steps : millrace_pool {
  using millrace_pool::millrace_pool;
  void submit(std::size_t /*client*/, auto step) { context.execute({.timeout = step_timeout}, step); }
};

struct coroutine_steps : millrace_pool {
  using millrace_pool::millrace_pool;
  void submit(std::size_t /*client*/, auto step) {
    context.execute([step] { return step_as_coroutine(step); });
  }
};

struct key_steps : millrace_pool {
  explicit key_steps(const settings& given)
      : millrace_pool(given), keys(numbered_names("user-", given.clients)) {}
  void submit(std::size_t client, auto step) { context.execute({.key = keys[client]}, step); }
  std::vector<std::string> keys;
};

struct tenant_steps : millrace_pool {
  explicit tenant_steps(const settings& given)
      : millrace_pool(given), tenants(numbered_names("tenant-", given.clients)) {}
  void submit(std::size_t client, auto step) { context.execute({.tenant = tenants[client]}, step); }
  std::vector<std::string> tenants;
};

struct request_steps : millrace_pool {
  explicit request_steps(const settings& given)
      : millrace_pool(given),
        keys(numbered_names("user-", given.clients)),
        tenants(numbered_names("tenant-", given.clients)) {}

  auto request(std::size_t client, step_task task) {
    return context.submit({.timeout = step_timeout, .key = keys[client], .tenant = tenants[client]}, task,
                          asio::use_awaitable);
  }

  std::vector<std::string> keys;
  std::vector<std::string> tenants;
};

figures fair_lines(const settings& given) {
  settings fair = given;
  fair.queue = "fair";
  return task_lines<tenant_steps>(fair);
}

class millrace_timers {
 public:
  explicit millrace_timers(const settings& given) : pool_(options_for(given)) {
    pool_.prestart_core_threads();
  }

  void make_slots(std::size_t count) { slots_.resize(count); }

  void schedule(std::size_t slot, nanoseconds delay) {
    slots_[slot] = pool_.schedule(delay, [] {});
  }

  void cancel(std::size_t slot) {
    if (slots_[slot].cancel()) ledger::count();
  }

  clock::time_point repeat(nanoseconds first, nanoseconds period, std::function<void()> run) {
    const auto earliest = clock::now() + first;
    series_ = pool_.schedule_at_fixed_rate(first, period, std::move(run));
    // The pool read its clock a little later than this function did, and may have run the task already.
    return earliest + (series_.next_run().value() - earliest) % period;
  }

 private:
  millrace::scheduled_thread_pool_executor pool_;
  std::vector<millrace::future<void>> slots_;
  millrace::scoped_periodic series_;
};

/// Forks a task for one half of `leaves`, does the other half itself, and joins.
std::size_t count_leaves(millrace::thread_pool_executor& pool, std::size_t leaves) {
  if (leaves == 1) return echo_task{1}();
  auto forked = pool.submit([&pool, leaves]() -> std::size_t { return count_leaves(pool, leaves / 2); });
  const std::size_t own = count_leaves(pool, leaves - leaves / 2);
  return own + forked.get();
}

figures fork_join(const settings& given) {
  millrace_pool pool(given);
  return time_rounds(given, [&](std::size_t leaves) {
    echo_task{leaves}.check(pool.call([&] { return count_leaves(pool.context, leaves); }));
  });
}

/// Every worker makes its share of calls of `step`, which waits.
figures on_every_worker(const settings& given,
                        const std::invocable<millrace::thread_pool_executor&> auto& step) {
  millrace_pool pool(given);
  return time_rounds(given, [&](std::size_t count) {
    std::latch ended(static_cast<std::ptrdiff_t>(given.workers));
    for (std::size_t worker = 0; worker < given.workers; ++worker) {
      pool.post([&, share = share_of(count, given.workers, worker)] {
        for (std::size_t left = share; left != 0; --left) step(pool.context);
        ended.count_down();
      });
    }
    ended.wait();
  });
}

figures wait_under_a_key(const settings& given) {
  const working_task task(given);
  return on_every_worker(given, [&](auto& pool) { pool.submit({.key = "one"}, task).get(); });
}

figures wait_for_a_mutex(const settings& given) {
  const working_task task(given);
  std::mutex guard;
  return on_every_worker(given, [&](auto& /*pool*/) {
    const std::lock_guard lock(guard);
    task();
  });
}

}  // namespace

workload_table workloads() {
  workload_table table = asio_workloads<millrace_pool, millrace_timers>();
  table.insert({{"fork-join", fork_join},
                {"wait-key", wait_under_a_key},
                {"wait-mutex", wait_for_a_mutex},
                {"serial", flood<pool_with_keys, working_task>},
                {"tenants", flood<pool_with_tenants, working_task>},
                {"fan-out", fan_out<millrace_pool, &millrace_pool::fan_out>},
                {"lines-task", task_lines<plain_steps>},
                {"lines-priority", task_lines<priority_steps>},
                {"lines-timeout", task_lines<timeout_steps>},
                {"lines-coroutine-task", task_lines<coroutine_steps>},
                {"lines-key", task_lines<key_steps>},
                {"lines-fair", fair_lines},
                {"lines-request", request_lines<request_steps>},
                {"empty-max-wait", flood<pool_with_max_wait>},
                {"empty-afterwards", flood<pool_with_a_past>}});
  return table;
}

}  // namespace bench
