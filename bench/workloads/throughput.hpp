#pragma once

// How many tasks a pool gets through.

#include <array>
#include <barrier>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <latch>
#include <thread>
#include <vector>

#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/contestant.hpp"

namespace bench {

struct empty_task {
  explicit empty_task(const settings& /*given*/) {}
  void operator()() const noexcept { ledger::count(); }
};

/// The largest task for which Millrace promises no allocation.
struct task_of_48_bytes {
  explicit task_of_48_bytes(const settings& given) { captures.fill(given.tasks); }
  void operator()() const noexcept {
    if (captures.front() == captures.back()) ledger::count();
  }
  std::array<std::uint64_t, 6> captures{};
};

struct working_task {
  explicit working_task(const settings& given) : length(given.task_ns()) {}
  void operator()() const noexcept {
    work_for(length);
    ledger::count();
  }
  nanoseconds length;
};

/// Each producer posts its share as fast as it can. The main thread is the first producer.
template <contestant Pool, class Task = empty_task>
figures flood(const settings& given) {
  Pool pool(given);
  const Task task(given);
  std::barrier line(static_cast<std::ptrdiff_t>(given.producers));
  std::size_t round_size = 0;  // Guarded by `line`. Zero sends the other producers home.

  const auto produce = [&](std::size_t producer) {
    line.arrive_and_wait();
    if (round_size == 0) return false;
    for (auto left = share_of(round_size, given.producers, producer); left != 0; --left) pool.post(task);
    line.arrive_and_wait();
    return true;
  };
  std::vector<std::thread> others;
  for (std::size_t producer = 1; producer < given.producers; ++producer) {
    others.emplace_back([&produce, producer] {
      while (produce(producer)) {
      }
    });
  }

  figures result = time_rounds(given, [&](std::size_t count) {
    round_size = count;
    produce(0);
    await_backlog(pool);
  });
  round_size = 0;
  produce(0);
  for (auto& other : others) other.join();
  return result;
}

template <class Pool>
struct chain_link {
  void operator()() const {
    if (left == 0) return ended->count_down();
    ledger::count();
    post_from_task(*pool, chain_link{pool, ended, left - 1});
  }
  Pool* pool;
  std::latch* ended;
  std::size_t left;
};

/// Each task posts the next of its chain.
template <contestant Pool>
figures chains(const settings& given) {
  Pool pool(given);
  return time_rounds(given, [&](std::size_t count) {
    std::latch ended(static_cast<std::ptrdiff_t>(given.chains));
    for (std::size_t chain = 0; chain < given.chains; ++chain) {
      pool.post(chain_link<Pool>{&pool, &ended, share_of(count, given.chains, chain)});
    }
    ended.wait();
  });
}

/// One burst queues up behind stuck workers, then drains. Also reports what memory the idle pool keeps.
template <contestant Pool>
figures backlog(const settings& given) {
  std::latch stuck(static_cast<std::ptrdiff_t>(given.workers));
  std::latch released(1);
  Pool pool(given);
  for (std::size_t worker = 0; worker < given.workers; ++worker) {
    pool.post([&] {
      stuck.count_down();
      released.wait();
    });
  }
  stuck.wait();
  const double resident_before = resident_bytes();
  const double heap_before = heap_bytes();

  const meter spent;
  for (std::size_t left = given.tasks; left != 0; --left) pool.post(empty_task(given));
  released.count_down();
  await_backlog(pool);
  ledger::await(given.tasks);
  figures result = spent.per(given.tasks);

  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  result["kept_resident_bytes"] = resident_bytes() - resident_before;
  result["kept_heap_bytes"] = heap_bytes() - heap_before;
  return result;
}

}  // namespace bench
