#include "wait/quiescence.hpp"

#include "core/pool/spawning.hpp"
#include "io/pool_io.hpp"
#include "sizing/sizer.hpp"
#include "wait/registry.hpp"
#include "wait/spare_threads.hpp"
#include "wait/waiting.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace millrace::detail {
namespace {

/// How often a pool that has work and no worker tries again to start one.
constexpr std::chrono::milliseconds start_retry_period{20};

/// Needs the wait registry's lock. Returns nothing unless every worker is asleep or runs a task that is at
/// rest. Otherwise returns a number that stays the same for as long as the workers do.
std::optional<std::uint64_t> rest_mark(pool_core& pool, const scheduler& state) noexcept {
  const pool_io& io = io_of(pool);
  const bool jobs_wait = state.work_waits();
  if (state.is_about_to_change() ||
      (io.fallbacks.has_runner() && jobs_wait && state.synced_backlog().handlers != 0)) {
    return std::nullopt;
  }
  std::optional<std::size_t> resting = spares_of(pool).threads_at_rest(state);
  if (!resting) return std::nullopt;

  std::uint64_t mark = io.runner.jobs_run.load(relaxed);
  for (std::size_t index = 0; index < state.workers().size(); ++index) {
    const worker& member = state.workers()[index];
    mark += member.jobs_run.load(acquire) + member.status.times_blocked;  // Pairs with count_job().
    if (!spares_of(pool).has_job(state, member)) continue;
    if (member.status.wait == nullptr || !member.status.wait->is_at_rest()) return std::nullopt;
    ++*resting;
  }
  const std::size_t asleep = state.counts().asleep();
  if (asleep + *resting != state.counts().threads() || sizer::owes_worker(state)) return std::nullopt;
  // Jobs may wait only because every worker is held by a task at rest.
  return jobs_wait && (*resting == 0 || asleep != 0) ? std::nullopt : std::optional(mark);
}

/// While this exists, each change in the blocked waits counts among the pool's changes().
class rest_watch {
 public:
  explicit rest_watch(pool_core& pool) noexcept : pool_(pool), observer_{pool} { registry_.add(observer_); }
  rest_watch(const rest_watch&) = delete;
  rest_watch& operator=(const rest_watch&) = delete;
  ~rest_watch() { registry_.remove(observer_); }

  /// See rest_mark().
  [[nodiscard]] std::optional<std::uint64_t> mark() const {
    const auto of_pool = [this](const scheduler& state) { return rest_mark(pool_, state); };
    return registry_.read([&] { return registry_.is_settled() ? pool_.read(of_pool) : std::nullopt; });
  }

 private:
  wait_registry& registry_ = wait_registry::of_process();
  pool_core& pool_;
  wait_registry::observer observer_;
};

}  // namespace

bool wait_for_termination(pool_core& pool, time_point real_deadline) {
  const auto terminated = [](const scheduler& state) { return state.state() == run_state::terminated; };
  const auto terminated_or_stranded = [&](const scheduler& state) {
    return terminated(state) || state.stranded();
  };
  while (block_until(pool, awaited_change::termination, real_deadline, terminated_or_stranded)) {
    const bool started = spawn_for(pool, spawn_cause::stranded);
    const time_point now = os::now();
    const time_point retry_at = std::min(real_deadline, started ? now : now + start_retry_period);
    if (block_until(pool, awaited_change::termination, retry_at, terminated)) return true;
    if (now >= real_deadline) break;
  }
  return false;
}

bool wait_until_idle(pool_core& pool, time_point real_deadline) {
  const auto idle_or_stranded = [](const scheduler& state) { return state.idle() || state.stranded(); };
  // An alarm may make work, and work may set an alarm that is already due.
  while (pool.timers().wait_until_idle(real_deadline) &&
         block_until(pool, awaited_change::idleness, real_deadline, idle_or_stranded)) {
    const bool started = spawn_for(pool, spawn_cause::stranded);
    const time_point now = os::now();
    const time_point retry_at = std::min(real_deadline, started ? now : now + start_retry_period);
    if (block_until(pool, awaited_change::idleness, retry_at, &scheduler::idle) &&
        io_of(pool).is_idle(real_deadline) && pool.timers().wait_until_idle(time_point::min()) &&
        pool.read(&scheduler::idle)) {
      pool.queues().trim();
      return true;
    }
    if (now >= real_deadline) break;
  }
  return false;
}

bool wait_until_quiescent(pool_core& pool, time_point real_deadline) {
  const rest_watch watch(pool);
  while (pool.timers().wait_until_idle(real_deadline)) {
    const std::uint64_t changes = pool.guarded().changes();
    const auto mark = watch.mark();
    if (mark && io_of(pool).is_idle(real_deadline) && pool.timers().wait_until_idle(time_point::min()) &&
        watch.mark() == mark) {
      return true;
    }
    const time_point now = os::now();
    if (now >= real_deadline) break;
    if (mark) continue;
    if (!pool.read(&scheduler::stranded)) {
      pool.guarded().wait_for_change(changes, real_deadline);
    } else if (!spawn_for(pool, spawn_cause::stranded)) {
      pool.guarded().wait_for_change(pool.guarded().changes(),
                                     std::min(real_deadline, now + start_retry_period));
    }
  }
  return false;
}

}  // namespace millrace::detail
