#pragma once

// Independent lines of work, each of which posts its next step from a worker.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstddef>
#include <deque>
#include <latch>
#include <utility>
#include <vector>

#include "harness/coroutines.hpp"
#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/throughput.hpp"

namespace bench {

/// `settings::pools` pools that share nothing, among which the lines are divided.
template <class Pool>
class separate_pools {
 public:
  explicit separate_pools(const settings& given) {
    while (pools_.size() < given.pools) pools_.emplace_back(given);
  }

  Pool& pool_for(std::size_t line) { return pools_[line % pools_.size()].pool; }
  auto executor_for(std::size_t line) { return pool_for(line).context.get_executor(); }

 private:
  struct alignas(128) padded {
    explicit padded(const settings& given) : pool(given) {}
    Pool pool;
  };

  std::deque<padded> pools_;
};

template <bool OnStrands, class Pool>
auto executor_of_line(separate_pools<Pool>& pools, std::size_t line) {
  if constexpr (OnStrands) {
    return asio::make_strand(pools.executor_for(line));
  } else {
    return pools.executor_for(line);
  }
}

/// What a line's steps read. None of them writes it.
template <class Executor, class Task>
struct line_of_handlers {
  void post_step(std::size_t left, std::latch& ended) const {
    asio::post(executor, [this, left, &ended] {
      if (left == 0) return ended.count_down();
      task();
      post_step(left - 1, ended);
    });
  }

  Executor executor;
  Task task;
};

/// `chains` lines of handlers, which each run a `Task`.
template <class Pool, class Task, bool OnStrands = false>
figures handler_lines(const settings& given) {
  separate_pools<Pool> pools(given);
  std::vector<line_of_handlers<decltype(executor_of_line<OnStrands>(pools, 0)), Task>> lines;
  lines.reserve(given.chains);
  while (lines.size() < given.chains)
    lines.push_back({executor_of_line<OnStrands>(pools, lines.size()), Task(given)});

  return time_rounds(given, [&](std::size_t count) {
    std::latch ended(static_cast<std::ptrdiff_t>(lines.size()));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line].post_step(share_of(count, lines.size(), line), ended);
    }
    ended.wait();
  });
}

inline asio::awaitable<void> post_repeatedly(std::size_t count) {
  const auto executor = co_await asio::this_coro::executor;
  for (; count != 0; --count) {
    co_await asio::post(executor, asio::use_awaitable);
    ledger::count();
  }
}

/// `chains` coroutines, which each await a post to their own executor.
template <class Pool, bool OnStrands = false>
figures coroutine_lines(const settings& given) {
  separate_pools<Pool> pools(given);
  return time_rounds(given, [&](std::size_t count) {
    coroutine_group lines(given.chains);
    for (std::size_t line = 0; line < given.chains; ++line) {
      lines.spawn(executor_of_line<OnStrands>(pools, line),
                  post_repeatedly(share_of(count, given.chains, line)));
    }
    lines.wait();
  });
}

template <class Pool>
workload_table scaling_workloads() {
  return {{"lines-empty", handler_lines<Pool, empty_task>},
          {"lines-work", handler_lines<Pool, working_task>},
          {"lines-strand", handler_lines<Pool, empty_task, true>},
          {"lines-coroutine", coroutine_lines<Pool>},
          {"lines-coroutine-strand", coroutine_lines<Pool, true>}};
}

}  // namespace bench
