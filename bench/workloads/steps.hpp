#pragma once

// Independent lines of work whose steps are what a server submits: tasks with a key, a tenant or a timeout.

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cstddef>
#include <latch>
#include <numeric>
#include <random>
#include <vector>

#include "harness/coroutines.hpp"
#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/scaling.hpp"

namespace bench {

/// No step reaches it.
inline constexpr std::chrono::hours step_timeout{1};

/// Empty, unless `settings::work_ns` is given.
struct step_task {
  explicit step_task(const settings& given) : length(given.work_ns.value_or(0)) {}
  void operator()() const noexcept {
    if (length != nanoseconds::zero()) work_for(length);
    ledger::count();
  }
  nanoseconds length;
};

asio::awaitable<void> step_as_coroutine(auto step) { co_return step(); }

/// The order in which one line visits all `settings::clients`.
class client_walk {
 public:
  client_walk(const settings& given, std::size_t line) : clients_(given.clients), stride_(2 * line + 1) {
    while (std::gcd(stride_, clients_) != 1) ++stride_;
    stride_ %= clients_;
    // Lines with evenly spaced starts would never meet at a key.
    first_ = std::mt19937_64(line)() % clients_;
  }

  [[nodiscard]] std::size_t first() const noexcept { return first_; }

  [[nodiscard]] std::size_t after(std::size_t client) const noexcept {
    const std::size_t next = client + stride_;
    return next < clients_ ? next : next - clients_;
  }

 private:
  std::size_t clients_;
  std::size_t stride_;
  std::size_t first_;
};

/// What a line's steps read. None of them writes it.
template <class Pool>
struct line_of_steps {
  void submit_step(std::size_t client, std::size_t left, std::latch& ended) const {
    pool.submit(client, [this, client, left, &ended] {
      if (left == 0) return ended.count_down();
      task();
      submit_step(walk.after(client), left - 1, ended);
    });
  }

  asio::awaitable<void> request_repeatedly(std::size_t count) const {
    for (std::size_t client = walk.first(); count != 0; --count, client = walk.after(client)) {
      co_await pool.request(client, task);
    }
  }

  Pool& pool;
  client_walk walk;
  step_task task;
};

template <class Pool>
std::vector<line_of_steps<Pool>> make_lines(const settings& given, separate_pools<Pool>& pools) {
  std::vector<line_of_steps<Pool>> lines;
  lines.reserve(given.chains);
  for (std::size_t line = 0; line < given.chains; ++line) {
    lines.push_back({pools.pool_for(line), client_walk(given, line), step_task(given)});
  }
  return lines;
}

/// `chains` lines of tasks, which each give the next to `Pool::submit(client, step)`.
template <class Pool>
figures task_lines(const settings& given) {
  separate_pools<Pool> pools(given);
  const auto lines = make_lines(given, pools);
  return time_rounds(given, [&](std::size_t count) {
    std::latch ended(static_cast<std::ptrdiff_t>(lines.size()));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line].submit_step(lines[line].walk.first(), share_of(count, lines.size(), line), ended);
    }
    ended.wait();
  });
}

/// `chains` coroutines on the pool, which each await `Pool::request(client, task)` and repeat.
template <class Pool>
figures request_lines(const settings& given) {
  separate_pools<Pool> pools(given);
  const auto lines = make_lines(given, pools);
  return time_rounds(given, [&](std::size_t count) {
    coroutine_group running(lines.size());
    for (std::size_t line = 0; line < lines.size(); ++line) {
      running.spawn(pools.executor_for(line),
                    lines[line].request_repeatedly(share_of(count, lines.size(), line)));
    }
    running.wait();
  });
}

}  // namespace bench
