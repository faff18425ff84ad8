#include "observe/coroutine_watch.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "observe/coroutine_census.hpp"
#include "observe/snapshots.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {

void coroutine_watch::check(time_point now, std::span<const thread_view> threads, wait_tracer& tracer,
                            std::vector<watchdog_report>& found) {
  // About a hundred times what each costs.
  constexpr std::chrono::microseconds pause_for_a_coroutine{20}, pause_for_a_node{50};
  constexpr std::size_t many_coroutines = 1000;
  if (now < next_look_ || (!options_.deadlock && !options_.long_suspension)) return;
  const auto has_lasted = [](time_point since, std::optional<std::chrono::nanoseconds> threshold,
                             time_point by) { return threshold && after(since, *threshold) <= by; };

  const std::size_t coroutines = service_of<coroutine_tasks>(pool_).size();
  if (coroutines > many_coroutines) timer_thread::expect_user_code();  // So that no deadline waits for this.
  coroutine_groups groups;
  for_each_suspended(pool_, [&](const weak_record& record, suspension state) {
    if (options_.long_suspension) groups.add({record, state.since});
    if (state.may_await_tasks && has_lasted(state.since, options_.deadlock, now)) tracer.suspect(record);
  });

  const auto is_newly_long = [&, before = std::exchange(last_look_, now)](time_point since) {
    return has_lasted(since, options_.long_suspension, now) &&
           !has_lasted(since, options_.long_suspension, before);
  };
  for (const coroutine_groups::group& group : std::move(groups).leaders(is_newly_long)) {
    const auto& [oldest, since] = group.oldest;
    found.push_back({.kind = trouble::long_suspension,
                     .pool = pool_.name(),
                     .work = snapshot_of(*oldest, elapsed(since, now)),
                     .waits_for = tracer.chain_of(oldest),
                     .coroutines = group.count});
  }
  if (options_.deadlock) {
    for (const thread_view& view : threads) {
      if (has_lasted(view.since, options_.deadlock, now)) tracer.chain_of(view.thread->status);
    }
    if (const weak_record first_held = held_back_tasks(pool_, now).record) tracer.chain_of(first_held);
    report_deadlocks(tracer, *options_.deadlock, found);
  }
  next_look_ = after(now, (static_cast<std::int64_t>(coroutines) * pause_for_a_coroutine) +
                              (static_cast<std::int64_t>(tracer.nodes_searched()) * pause_for_a_node));
}

void coroutine_watch::report_deadlocks(wait_tracer& tracer, std::chrono::nanoseconds threshold,
                                       std::vector<watchdog_report>& found) {
  constexpr std::size_t most_remembered = 1024;
  const auto is_news = [&](const deadlock_snapshot& deadlock) {
    return deadlock.first.elapsed.value_or(threshold) >= threshold &&
           std::ranges::count(reported_deadlocks_, fingerprint_of(deadlock)) == 0;
  };
  for (deadlock_snapshot& deadlock : tracer.deadlocks(is_news)) {
    reported_deadlocks_.push_back(fingerprint_of(deadlock));
    if (reported_deadlocks_.size() > most_remembered) reported_deadlocks_.pop_front();
    found.push_back({.kind = trouble::deadlock,
                     .pool = pool_.name(),
                     .work = std::move(deadlock.first),
                     .waits_for = std::move(deadlock.waits_for)});
  }
}

}  // namespace millrace::detail
