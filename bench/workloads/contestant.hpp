#pragma once

#include <concepts>
#include <cstddef>
#include <future>
#include <latch>
#include <utility>

#include "harness/settings.hpp"

namespace bench {

/// A running pool of `settings::workers` threads, whose `post(f)` runs `f` on one of them.
///
/// A contestant with a better way to do one of the things below has a member of that name.
template <class Pool>
concept contestant = std::constructible_from<Pool, const settings&> &&
                     requires(Pool pool, void (*task)()) { pool.post(task); };

/// Posts from one of the pool's own tasks.
template <contestant Pool, class F>
void post_from_task(Pool& pool, F task) {
  if constexpr (requires { pool.post_from_task(std::move(task)); }) {
    pool.post_from_task(std::move(task));
  } else {
    pool.post(std::move(task));
  }
}

/// Runs `task` on the pool and waits for its result.
template <contestant Pool, class F>
std::size_t call(Pool& pool, F task) {
  if constexpr (requires { pool.call(std::move(task)); }) {
    return pool.call(std::move(task));
  } else {
    std::promise<std::size_t> promise;
    auto result = promise.get_future();
    pool.post([task, promise = std::move(promise)]() mutable { promise.set_value(task()); });
    return result.get();
  }
}

/// False if the pool refuses `task`.
template <contestant Pool, class F>
bool offer(Pool& pool, F task) {
  if constexpr (requires { pool.offer(std::move(task)); }) {
    return pool.offer(std::move(task));
  } else {
    pool.post(std::move(task));
    return true;
  }
}

/// How many tasks the pool took and then dropped.
template <contestant Pool>
std::size_t shed_count(Pool& pool) {
  if constexpr (requires { pool.shed_count(); }) {
    return pool.shed_count();
  } else {
    return 0;
  }
}

/// Blocks, using no processor, until the pool reaches the end of what has been posted.
template <contestant Pool>
void await_backlog(Pool& pool) {
  std::latch reached(1);
  pool.post([&reached] { reached.count_down(); });
  reached.wait();
}

}  // namespace bench
