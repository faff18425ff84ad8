// A dump and a report as text for people.

#include "base/wording.hpp"
#include "base/escaping.hpp"

#include <millrace/options.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

namespace millrace {
namespace {

using detail::escaped;
using detail::identity;
using detail::in_quotes;
using detail::length_of;
using detail::name_of;
using std::to_string;

std::string in_utc(wall_time time) {
  if (time == wall_time::max()) return "never";
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const auto day = std::chrono::floor<std::chrono::days>(seconds);
  const std::chrono::year_month_day date(day);
  const auto second = static_cast<int>((seconds - day).count());
  std::array<char, 64> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%04d-%02u-%02u %02d:%02d:%02d UTC",
                                  static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                                  static_cast<unsigned>(date.day()), second / 3600, second / 60 % 60,
                                  second % 60));
  return text.data();
}

/// Such as `task "name" from file:line (id 2, parent 1, key "a")`.
std::string phrase(const work_snapshot& work, std::string_view before_elapsed = {}) {
  std::string text = identity(work.is_handler ? "handler" : "task", work.name, work.origin);
  if (work.id != 0) {
    text += " (id " + to_string(work.id);
    if (work.parent_id != 0) text += ", parent " + to_string(work.parent_id);
    if (!work.key.empty()) text += ", key " + in_quotes(work.key);
    if (!work.tenant.empty()) text += ", tenant " + in_quotes(work.tenant);
    text += ")";
  }
  if (work.elapsed && !before_elapsed.empty()) text.append(before_elapsed).append(length_of(*work.elapsed));
  return text;
}

/// What follows "waits for". `pool` goes without saying.
std::string phrase(const wait_link& link, const std::string& pool) {
  std::string task = link.task ? phrase(*link.task) : "a task";
  if (link.task && !link.pool.empty() && link.pool != pool) task += " in pool " + in_quotes(link.pool);
  if (link.reason == wait_reason::task) return task;
  if (link.reason == wait_reason::permit) return link.limit + ", held by " + task;
  if (link.reason == wait_reason::limiter) return link.limit;
  return std::string(
      name_of(link.reason, {"", "", "", "a worker", "room in a queue", "a time", "a pool",
                            "something outside the pool, such as a socket, a timer or a channel"}));
}

std::string lines_for(const wait_chain& chain, const std::string& pool) {
  std::string text;
  for (const wait_link& link : chain)
    text += (text.empty() ? "    waits for " : "    which waits for ") + phrase(link, pool) + "\n";
  return text;
}

/// The dump has shown a deadlock already.
std::string lines_for(const work_snapshot& work, const wait_chain& chain, const pool_dump& dump) {
  const auto is_it = [&work](const wait_link& link) { return link.task && link.task->id == work.id; };
  const auto has_it = [&](const deadlock_snapshot& deadlock) {
    return std::ranges::any_of(deadlock.waits_for, is_it);
  };
  return std::ranges::any_of(dump.deadlocks, has_it) ? "    is in a deadlock\n" : lines_for(chain, dump.name);
}

std::string clauses_for(const wait_chain& chain, const std::string& pool, std::string_view first) {
  std::string text;
  for (const wait_link& link : chain)
    text.append(text.empty() ? first : ", which waits for ").append(phrase(link, pool));
  return text;
}

/// Each line begins with its newline.
std::string lines_for(const std::vector<stack_frame>& stack) {
  std::string text;
  for (const stack_frame& frame : stack) {
    text += "\n    in " + (frame.function.empty() ? "an unknown function" : escaped(frame.function));
    if (!frame.file.empty())
      text += " at " + escaped(frame.file) + (frame.line != 0 ? ":" + to_string(frame.line) : "");
  }
  return text;
}

std::string phrase_for_timing(const periodic_snapshot& repeating) {
  if (repeating.by_trigger)
    return repeating.next_time ? "by trigger, next at " + in_utc(*repeating.next_time) : "by trigger";
  return (repeating.fixed_rate ? "every " : "with a delay of ") + length_of(repeating.period);
}

std::string line_for(const periodic_snapshot& repeating) {
  std::string text = identity("  periodic task", repeating.name, repeating.origin);
  text += ": " + phrase_for_timing(repeating) + ", runs " + to_string(repeating.runs);
  if (repeating.ended_by_error) {
    text += ", ended by an error";
  } else if (const auto& due_in = repeating.due_in) {
    text += (due_in->count() < 0 ? ", late by " : ", due in ") + length_of(std::chrono::abs(*due_in));
  } else {
    text += ", running";
  }
  if (repeating.failures == 0) return text + "\n";
  text += "\n    failures " + to_string(repeating.failures) + " (" + to_string(repeating.failures_in_a_row);
  text += " in a row), last error " + in_quotes(repeating.last_error);
  return text +
         (repeating.last_success ? ", last success at " + in_utc(*repeating.last_success) : ", no success") +
         "\n";
}

std::string line_for(const wall_task_snapshot& once) {
  return identity("  scheduled task", once.name, once.origin) + ": at " + in_utc(once.next_time) + "\n";
}

std::string figures_of(const tenant_stats& tenant) {
  std::string text = "queued " + to_string(tenant.queued);
  text += ", running " + to_string(tenant.running) + ", completed " + to_string(tenant.completed);
  text += ", rejected " + to_string(tenant.rejected) + ", ran for ";
  return text + length_of(std::chrono::duration_cast<std::chrono::nanoseconds>(tenant.run_time)) + "\n";
}

std::string lines_for_tenants(const pool_dump& dump) {
  std::string text;
  for (const tenant_stats& tenant : dump.tenants) {
    text += tenant.name.empty() ? "  other tenants: " : "  tenant " + in_quotes(tenant.name) + ": ";
    text += "weight " + to_string(tenant.weight) + ", " + figures_of(tenant);
  }
  for (const tenant_stats& tenant : dump.busiest_tenants)
    text += "    of those, tenant " + in_quotes(tenant.name) + ": " + figures_of(tenant);
  return text;
}

std::string lines_for_deadlocks(const pool_dump& dump) {
  std::string text;
  for (const deadlock_snapshot& deadlock : dump.deadlocks) {
    const auto& age = deadlock.first.elapsed;
    text += "  deadlock" + (age ? " for " + length_of(*age) : "") + ": " + phrase(deadlock.first) + "\n";
    text += lines_for(deadlock.waits_for, dump.name);
  }
  return text;
}

std::string lines_for_workers(const pool_dump& dump) {
  std::string text;
  for (const worker_snapshot& member : dump.workers) {
    text += "  worker " + in_quotes(member.name) + ": " + std::string(to_string(member.state));
    text += (member.work ? " " + phrase(*member.work, " for ") : "") + lines_for(member.stack) + "\n";
    text += lines_for(member.waits_for, dump.name);
  }
  return text;
}

std::string lines_for_backlog(const pool_dump& dump) {
  const pool_stats& stats = dump.stats;
  std::string text =
      "  backlog: tasks " + to_string(stats.queue_size) + ", handlers " + to_string(stats.pending_handlers);
  text += ", scheduled " + to_string(stats.scheduled) + ", waiting producers " +
          to_string(stats.waiting_producers);
  text += (stats.held_back != 0 ? ", tasks held back " + to_string(stats.held_back) : "") + "\n";
  for (const auto* oldest : {&dump.oldest_task, &dump.oldest_handler}) {
    if (*oldest) text += "  oldest " + phrase(**oldest, ", waiting for ") + "\n";
  }
  for (const key_snapshot& key : dump.busiest_keys) {
    text += "  key " + in_quotes(key.key) + ": " + to_string(key.held_back) + " held back";
    text +=
        key.holder ? " by " + phrase(*key.holder) + "\n" + lines_for(*key.holder, key.waits_for, dump) : "\n";
  }
  return text;
}

std::string lines_for_coroutines(const pool_dump& dump) {
  if (dump.stats.coroutines == 0 && dump.stats.outstanding_work == 0) return {};
  std::string text = "  coroutines " + to_string(dump.stats.coroutines);
  text += ", outstanding work " + to_string(dump.stats.outstanding_work) + "\n";
  for (const coroutine_group& group : dump.suspended) {
    text += "  " + to_string(group.count) +
            (group.has_other_names ? " suspended, of various names" : " suspended");
    text += (group.count != 1 ? "; the oldest is " : ": ") + phrase(group.oldest, ", for ") + "\n";
    text += lines_for(group.oldest, group.waits_for, dump);
  }
  return dump.other_suspended == 0 ? text
                                   : text + "  and " + to_string(dump.other_suspended) + " more suspended\n";
}

std::string line_for(const sizing_decision& decision) {
  if (decision.reason == sizing_reason::no_backlog)
    return "  adaptive: adds no worker, since no work waits\n";
  std::string text = "  adaptive: ";
  text +=
      decision.target == decision.workers ? "stays at " : "goes from " + to_string(decision.workers) + " to ";
  text += to_string(decision.target) + " workers, since ";
  text += name_of(decision.reason,
                  {"", "work waits for blocked workers", "nothing finishes", "the processors are busy",
                   "more workers finish no more work", "that is max_threads"});
  std::array<char, 128> figures{};
  static_cast<void>(std::snprintf(figures.data(), figures.size(),
                                  " (computing %.1f, blocked %.1f, finished %.0f a second)\n",
                                  decision.computing, decision.blocked, decision.finished_per_second));
  return text + figures.data();
}

}  // namespace

std::string to_string(const pool_dump& dump) {
  const pool_stats& stats = dump.stats;
  std::string text = "pool " + in_quotes(dump.name) + ": " + std::string(to_string(stats.state));
  text += ", workers " + to_string(stats.pool_size) + ", active " + to_string(stats.active_threads);
  text += ", completed " + to_string(stats.completed) + ", rejected " + to_string(stats.rejected) + "\n";
  text += lines_for_deadlocks(dump);
  if (dump.sizing) text += line_for(*dump.sizing);
  text += lines_for_workers(dump) + lines_for_backlog(dump) + lines_for_coroutines(dump);
  for (const periodic_snapshot& repeating : dump.periodic_tasks) text += line_for(repeating);
  if (dump.other_periodic_tasks != 0)
    text += "  and " + to_string(dump.other_periodic_tasks) + " more periodic tasks\n";
  for (const wall_task_snapshot& once : dump.wall_tasks) text += line_for(once);
  return text + lines_for_tenants(dump);
}

std::string to_string(const watchdog_report& report) {
  std::string text = "pool " + in_quotes(report.pool) + ": ";
  const auto work = [&report](std::string_view before_elapsed) {
    return report.work ? phrase(*report.work, before_elapsed) : "one job";
  };
  switch (report.kind) {
    case trouble::long_task:
      text += "worker " + in_quotes(report.worker) + " has been running " + work(" for ");
      break;
    case trouble::deadlock:
      return text + "deadlock: " + work({}) + clauses_for(report.waits_for, report.pool, " waits for ");
    case trouble::long_suspension:
      text += work(" has been suspended for ");
      if (report.coroutines > 1)
        text += ", and " + to_string(report.coroutines - 1) + " more like it are suspended";
      break;
    case trouble::stalled_backlog:
    case trouble::handler_backlog:
      text += report.kind == trouble::stalled_backlog
                  ? "a backlog of " + to_string(report.backlog) + " has stalled"
                  : to_string(report.backlog) + " handlers are waiting";
      if (report.work) text += "; the oldest is a " + work(", waiting for ");
  }
  return text + clauses_for(report.waits_for, report.pool, "; it waits for ") + lines_for(report.stack);
}

}  // namespace millrace
