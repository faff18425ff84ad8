#include "core/pool/spawning.hpp"

#include "core/pool/thread_context.hpp"

#include <new>
#include <stdexcept>

namespace millrace::detail {

/// What the spawning thread hands to a new thread. The new thread parks on `gate`, so that a start can be
/// called off and a worker cannot exit before the pool holds its handle.
struct thread_launch {
  parker start_signal;
  // Written before `gate` is unparked. A null `pool` means that the start was called off.
  std::shared_ptr<pool_core> pool;
  worker* member = nullptr;
  std::string name;
  task first;
  bool from_timer_thread = false;
};

namespace {

void await_launch(thread_launch& launch) noexcept {
  launch.start_signal.park();
  if (const std::shared_ptr<pool_core> pool = std::move(launch.pool)) {
    // A worker that was added for a due task keeps that role while tasks are queued, so that it takes none.
    if (os::is_demoted() && (!launch.from_timer_thread || pool->queues().tasks().size() == 0)) {
      pool->update_quietly(
          [&](scheduler& state) { state.workers().set_role(*launch.member, worker_role::demoted); });
    }
    pool->run_worker(*launch.member, launch.name, launch.first);
  }
}

}  // namespace

void pending_worker::begin(task first) noexcept {
  if (const auto launch = std::move(launch_)) {
    launch->first = std::move(first);
    launch->start_signal.unpark();
  }
}

new_thread make_thread(pool_core& pool, const spawn_order& order) noexcept {
  pool.process().bind_to_process();
  thread_context& context = this_thread();
  const auto* outer_attributes = std::exchange(context.spawning_with, pool.attributes());
  const bool outer_factory = std::exchange(context.in_thread_factory, true);
  // Any factory's thread inherits this, and may still change it.
  const float_environment outer_environment;
  pool.floating_point().apply();
  std::shared_ptr<thread_launch> launch;
  thread_handle handle;
  std::string name;
  std::exception_ptr failure;
  try {
    if (order.member == nullptr) throw std::bad_alloc();
    name = pool.name() + "-" + std::to_string(order.number);
    launch = std::make_shared<thread_launch>();
    launch->name = name;
    timer_thread::expect_user_code();
    handle = order.factory(name, [launch] { await_launch(*launch); });
    if (launch.use_count() == 1) {
      handle.detach();
      throw std::logic_error("millrace: the thread factory dropped the body that it was to run");
    }
    launch->pool = pool.shared_from_this();
    launch->member = order.member;
    launch->from_timer_thread = pool.timers().on_own_thread();
  } catch (...) {
    failure = std::current_exception();
    if (launch) std::exchange(launch, nullptr)->start_signal.unpark();
  }
  outer_environment.apply();
  context.spawning_with = outer_attributes;
  context.in_thread_factory = outer_factory;
  return {pending_worker(std::move(launch)), std::move(handle), std::move(name), std::move(failure)};
}

pending_worker spawn(pool_core& pool, const spawn_order& order, spawn_as how,
                     on_stranding stranding) noexcept {
  new_thread made = make_thread(pool, order);
  if (made.pending) {
    pool.update([&](scheduler& state) {
      state.worker_started(*order.member, std::move(made.handle), std::move(made.name),
                           how == spawn_as::running);
    });
    return std::move(made.pending);
  }

  const bool stranded = pool.update([&](scheduler& state) { return state.spawn_failed(order.member); });
  // Guard against recursion: `on_uncaught` may submit a task, and fail to start a thread again.
  if (stranded && stranding == on_stranding::report &&
      !std::exchange(this_thread().reporting_failed_start, true)) {
    pool.report(made.failure);
    this_thread().reporting_failed_start = false;
  }
  return {};
}

bool spawn_for(pool_core& pool, spawn_cause cause) noexcept {
  const auto stranding = cause == spawn_cause::stranded ? on_stranding::keep_quiet : on_stranding::report;
  for (backoff pause;; pause.wait()) {
    const admission_result answer =
        pool.update([=](scheduler& state) { return state.request_worker(cause); });
    if (answer.verdict == admission::retry) continue;
    return answer.verdict == admission::spawn && spawn(pool, answer.spawn, spawn_as::idle, stranding);
  }
}

void spawn_for_effect(pool_core& pool, spawn_cause cause) noexcept {
  while (spawn_for(pool, cause) && cause == spawn_cause::core_raised) {
  }
}

}  // namespace millrace::detail
