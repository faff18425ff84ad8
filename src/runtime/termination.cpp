#include "runtime/termination.hpp"

#include "runtime/coroutines.hpp"
#include "runtime/spawning.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

/// The pools that this thread is terminating, innermost first.
struct terminating {
  const pool_core* pool = nullptr;
  const terminating* outer = nullptr;
};

}  // namespace

void terminate(pool_core& pool) noexcept {
  const auto pin = pool.pin();  // Whoever learns of the termination may destroy the pool.
  const terminating outer = per_thread<terminating>();
  per_thread<terminating>() = {&pool, &outer};
  count_suspended_coroutines(pool);
  pool.reports().notify(&observer::on_terminated);
  per_thread<terminating>() = outer;

  for (const auto& entry : pool.update([](scheduler& state) { return state.terminated(); })) {
    pool.reports().guard([&] { entry.second->deliver({}); });
  }
}

bool inside_termination(const pool_core& pool) noexcept {
  const terminating* call = &per_thread<terminating>();
  while (call != nullptr && call->pool != &pool) call = call->outer;
  return call != nullptr;
}

bool wait_for_termination(pool_core& pool, time_point real_deadline) {
  constexpr std::chrono::milliseconds retry_period{20};
  const auto terminated = [](const scheduler& state) { return state.state() == run_state::terminated; };
  const auto terminated_or_stranded = [&](const scheduler& state) {
    return terminated(state) || state.stranded();
  };
  while (pool.wait_until(awaited_change::termination, real_deadline, terminated_or_stranded)) {
    const bool started = spawn_for(pool, spawn_cause::stranded);
    const time_point now = os::now();
    const time_point retry_at = std::min(real_deadline, started ? now : now + retry_period);
    if (pool.wait_until(awaited_change::termination, retry_at, terminated)) return true;
    if (now >= real_deadline) break;
  }
  return false;
}

void join_workers(pool_core& pool) noexcept {
  thread_handle last = pool.update([](scheduler& state) { return state.take_last_exited(); });
  if (last) pool.reports().guard([&last] { last.join(); });
}

}  // namespace millrace::detail
