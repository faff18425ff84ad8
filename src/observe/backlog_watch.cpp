#include "observe/backlog_watch.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {

bool backlog_watch::has_too_many_handlers(std::size_t queue_size) const noexcept {
  if (handlers_reported_.load(relaxed) || pool_.signalled(signal::stopping)) return false;
  const std::size_t threshold = options_.handler_backlog.value_or(unbounded);
  const handler_queues& handlers = pool_.queues().handlers();
  // The sum can pass the threshold only if some queue holds its share, and is costly to read.
  return queue_size > threshold / handlers.queues_in_use() && handlers.size() > threshold;
}

std::size_t backlog_watch::size(time_point now) const {
  return waiting_tasks(pool_, now).count + pool_.queues().handlers().size();
}

void backlog_watch::check(time_point now, time_point last_start, wait_tracer& tracer,
                          std::vector<watchdog_report>& found) {
  if (auto stalled = options_.stalled_backlog ? stalled_work(now, last_start, *options_.stalled_backlog)
                                              : std::nullopt) {
    found.push_back({trouble::stalled_backlog,
                     pool_.name(),
                     {},
                     std::move(stalled->oldest),
                     stalled->count,
                     stalled->record ? tracer.chain_of(stalled->record) : wait_chain()});
  }

  if (!options_.handler_backlog) return;
  const std::size_t waiting = pool_.queues().handlers().size();
  if (waiting <= *options_.handler_backlog / 2) handlers_reported_.store(false, relaxed);
  if (waiting <= *options_.handler_backlog || handlers_reported_.exchange(true, relaxed)) return;
  found.push_back({trouble::handler_backlog, pool_.name(), {}, waiting_handlers(pool_, now).oldest, waiting});
}

/// Empty unless there is a new stall: of the whole pool, or of the oldest task that is held back.
std::optional<waiting_work> backlog_watch::stalled_work(time_point now, time_point last_start,
                                                        std::chrono::nanoseconds threshold) {
  waiting_work held = held_back_tasks(pool_, now);
  const std::uint64_t first_held = held.oldest ? held.oldest->id : 0;
  if (std::exchange(first_held_, first_held) != first_held) first_held_since_ = held.oldest ? now : never;

  waiting_work all = waiting_tasks(pool_, now, held);
  waiting_work handlers = waiting_handlers(pool_, now);
  all.count += handlers.count;
  all.oldest = older_of(std::move(all.oldest), std::move(handlers.oldest));
  const bool is_held = all.oldest && all.record && all.oldest->id == first_held;
  if (!is_held) all.record = {};

  // Not every queue can show its oldest task.
  backlog_since_ = all.count == 0 ? never : std::min(backlog_since_, now);
  const time_point waiting_since =
      all.oldest && all.oldest->elapsed ? now - *all.oldest->elapsed : backlog_since_;
  const bool is_stalled = after(std::max(waiting_since, last_start), threshold) <= now;
  const bool is_new = reported_stall_ != last_start;
  if (is_stalled || all.count == 0) reported_stall_ = is_stalled ? last_start : never;
  // A pool that is idle but for a stuck key would otherwise stall anew after each of its other jobs.
  const bool is_only_held = is_held && all.count == held.count;
  if (is_stalled && is_new && !(is_only_held && first_held_since_ == never)) {
    if (is_held) first_held_since_ = never;
    return all;
  }
  if (after(first_held_since_, threshold) > now) return std::nullopt;
  first_held_since_ = never;
  return held;
}

}  // namespace millrace::detail
