#include "core/pool/termination.hpp"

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
  for (pool_service* service : pool.services()) service->terminating();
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

void join_workers(pool_core& pool) noexcept {
  thread_handle last = pool.update([](scheduler& state) { return state.workers().exchange_last_exited({}); });
  if (last) pool.reports().guard([&last] { last.join(); });
}

}  // namespace millrace::detail
