#include "pool_lock.hpp"

#include "eager_lock.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace::detail {
namespace {

// An unchanged word is not written, so that its readers keep their cache line.
template <class T>
void update(atomic<T>& word, T value) noexcept {
  if (word.load(relaxed) != value) word.store(value, release);
}

std::uint64_t state_word_of(run_state state, std::size_t workers) noexcept {
  return (static_cast<std::uint64_t>(state) << 32U) | workers;
}

}  // namespace

void pool_lock::lock() noexcept { lock_eagerly(lock_); }

void pool_lock::unlock() noexcept {
  worker* sleeper = std::exchange(to_rouse_, nullptr);
  lock_.unlock();
  if (sleeper != nullptr) sleeper->wakeup.unpark();
}

void pool_lock::rouse(worker& sleeper) noexcept {
  if (worker* earlier = std::exchange(to_rouse_, &sleeper)) earlier->wakeup.unpark();
}

void pool_lock::rouse_all() noexcept {
  for (worker* sleeper : pool.workers.parked()) rouse(*sleeper);
}

void pool_lock::wait(time_point real_deadline) {
  if (worker* sleeper = std::exchange(to_rouse_, nullptr)) sleeper->wakeup.unpark();
  ++pool.watchers;
  os::wait(pool.changed, lock_, real_deadline);
  --pool.watchers;
}

void pool_lock::assign(worker& member, duty next) noexcept {
  pool.workers.assign(member, next);
  publish();
}

void pool_lock::advance_to(run_state next) noexcept {
  if (next > pool.state()) pool.state_word.store(state_word_of(next, pool.workers.count()));
  publish();
}

void pool_lock::publish() noexcept {
  const roster& workers = pool.workers;
  const pool_config& config = pool.config;
  const run_state state = pool.state();
  const bool may_grow = workers.count() < config.max_threads;
  const bool deserted = workers.live() == 0;

  std::uint32_t bits = 0;
  if (workers.on(duty::awake) == 0 && (workers.on(duty::parked) != 0 || deserted)) bits |= signal::unattended;
  if (deserted || workers.count() < config.core_threads || (may_grow && config.grow == growth::eager)) {
    bits |= signal::understaffed;
  }
  if (deserted) bits |= signal::deserted;
  if (!pool.waiters.empty()) bits |= signal::waiters;
  if (state >= run_state::shutdown) bits |= signal::closing;
  if (state >= run_state::stop) bits |= signal::stopping;
  if (workers.live() > config.max_threads) bits |= signal::surplus;

  update(pool.signals, bits);
  update(pool.state_word, state_word_of(state, workers.count()));
  update(pool.next_due, pool.delayed.next_due().time_since_epoch().count());

  // The handler lane's limit refuses nothing: reaching it only makes the poster ask whether to grow the pool.
  const std::size_t limit = may_grow ? config.queue_capacity : unbounded;
  if (std::exchange(pool.handler_limit, limit) != limit) pool.handlers.set_limit(limit);
}

bool pool_lock::steady() const noexcept {
  // A taker gets here if its queue throws and `on_uncaught` submits. It must not wait for itself.
  const thread_context& context = this_thread();
  return pool.workers.takers.load() == 0 || (context.pool == &pool && context.self->taking);
}

}  // namespace millrace::detail
