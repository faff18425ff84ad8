#include "runtime/quiescence.hpp"

#include "runtime/io.hpp"
#include "runtime/spawning.hpp"
#include "wait/registry.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

namespace millrace::detail {
namespace {

/// How often a pool that has work and no worker tries again to start one.
constexpr std::chrono::milliseconds start_retry_period{20};

/// While it lives, each change in the blocked waits counts among the pool's changes().
class rest_watch {
 public:
  explicit rest_watch(pool_core& pool) noexcept : pool_(pool), observer_{pool} { registry_.add(observer_); }
  rest_watch(const rest_watch&) = delete;
  rest_watch& operator=(const rest_watch&) = delete;
  ~rest_watch() { registry_.remove(observer_); }

  /// See scheduler::rest_mark().
  [[nodiscard]] std::optional<std::uint64_t> mark() const {
    return registry_.read(
        [this] { return registry_.is_settled() ? pool_.read(&scheduler::rest_mark) : std::nullopt; });
  }

 private:
  wait_registry& registry_ = wait_registry::of_process();
  pool_core& pool_;
  wait_registry::observer observer_;
};

}  // namespace

bool wait_until_idle(pool_core& pool, time_point real_deadline) {
  const auto idle_or_stranded = [](const scheduler& state) { return state.idle() || state.stranded(); };
  // An alarm may make work, and work may set an alarm that is already due.
  while (pool.deadlines().wait_until_idle(real_deadline) &&
         pool.wait_until(awaited_change::idleness, real_deadline, idle_or_stranded)) {
    const bool started = spawn_for(pool, spawn_cause::stranded);
    const time_point now = os::now();
    const time_point retry_at = std::min(real_deadline, started ? now : now + start_retry_period);
    if (pool.wait_until(awaited_change::idleness, retry_at, &scheduler::idle) &&
        io_is_idle(pool, real_deadline) && pool.deadlines().wait_until_idle(time_point::min()) &&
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
  while (pool.deadlines().wait_until_idle(real_deadline)) {
    const std::uint64_t changes = pool.changes();
    const auto mark = watch.mark();
    if (mark && io_is_idle(pool, real_deadline) && pool.deadlines().wait_until_idle(time_point::min()) &&
        watch.mark() == mark) {
      return true;
    }
    const time_point now = os::now();
    if (now >= real_deadline) break;
    if (mark) continue;
    if (!pool.read(&scheduler::stranded)) {
      pool.wait_for_change(changes, real_deadline);
    } else if (!spawn_for(pool, spawn_cause::stranded)) {
      pool.wait_for_change(pool.changes(), std::min(real_deadline, now + start_retry_period));
    }
  }
  return false;
}

}  // namespace millrace::detail
