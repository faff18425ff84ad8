// The library's values as text for people.

#include "base/wording.hpp"
#include "base/escaping.hpp"

#include <millrace/options.hpp>

#include <array>
#include <chrono>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

namespace millrace {
namespace {

using detail::escaped;
using detail::identity;
using detail::in_quotes;
using detail::length_of;
using std::to_string;

template <class Enum>
std::string_view name_of(Enum value, std::initializer_list<std::string_view> names) noexcept {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? std::data(names)[index] : "unknown";
}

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

std::string phrase(const work_snapshot& work, std::string_view before_elapsed) {
  std::string text = identity(work.is_handler ? "handler" : "task", work.name, work.origin);
  if (work.elapsed) text.append(before_elapsed).append(length_of(*work.elapsed));
  return text;
}

std::string line_for(const periodic_snapshot& repeating) {
  std::string text = identity("  periodic task", repeating.name, repeating.origin);
  if (repeating.by_trigger) {
    text += repeating.next_time ? ": by trigger, next at " + in_utc(*repeating.next_time) : ": by trigger";
  } else {
    text += (repeating.fixed_rate ? ": every " : ": with a delay of ") + length_of(repeating.period);
  }
  text += ", runs " + to_string(repeating.runs);
  if (!repeating.due_in) return text + ", running\n";
  const bool late = repeating.due_in->count() < 0;
  return text + (late ? ", late by " : ", due in ") + length_of(std::chrono::abs(*repeating.due_in)) + "\n";
}

std::string line_for(const tenant_stats& tenant) {
  std::string text = tenant.name.empty() ? "  other tenants: " : "  tenant " + in_quotes(tenant.name) + ": ";
  text += "weight " + to_string(tenant.weight) + ", queued " + to_string(tenant.queued);
  text += ", running " + to_string(tenant.running) + ", completed " + to_string(tenant.completed);
  text += ", rejected " + to_string(tenant.rejected) + ", ran for ";
  return text + length_of(std::chrono::duration_cast<std::chrono::nanoseconds>(tenant.run_time)) + "\n";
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

std::string_view to_string(run_state state) noexcept {
  return name_of(state, {"running", "shutdown", "stop", "tidying", "terminated"});
}

std::string_view to_string(growth grow) noexcept {
  return name_of(grow, {"queue_first", "eager", "adaptive"});
}

std::string_view to_string(sizing_reason reason) noexcept {
  return name_of(reason,
                 {"no_backlog", "workers_blocked", "stalled", "processors_busy", "no_gain", "max_threads"});
}

std::string_view to_string(rejection_kind kind) noexcept {
  return name_of(kind, {"abort", "caller_runs", "discard", "discard_oldest", "wait", "custom"});
}

std::string_view to_string(worker_state state) noexcept {
  return name_of(state, {"running", "searching", "parked"});
}

std::string_view to_string(trouble kind) noexcept {
  return name_of(kind, {"long_task", "stalled_backlog", "handler_backlog", "deadlock", "long_suspension"});
}

std::string_view to_string(wait_reason reason) noexcept {
  return name_of(reason, {"task", "permit", "limiter", "worker", "room", "time", "pool", "outside"});
}

std::string to_string(const pool_dump& dump) {
  const pool_stats& stats = dump.stats;
  std::string text = "pool " + in_quotes(dump.name) + ": " + std::string(to_string(stats.state));
  text += ", workers " + to_string(stats.pool_size) + ", active " + to_string(stats.active_threads);
  text += ", completed " + to_string(stats.completed) + ", rejected " + to_string(stats.rejected) + "\n";
  if (dump.sizing) text += line_for(*dump.sizing);
  for (const worker_snapshot& member : dump.workers) {
    text += "  worker " + in_quotes(member.name) + ": " + std::string(to_string(member.state));
    text += (member.work ? " " + phrase(*member.work, " for ") : "") + "\n";
  }
  text +=
      "  backlog: tasks " + to_string(stats.queue_size) + ", handlers " + to_string(stats.pending_handlers);
  text += ", scheduled " + to_string(stats.scheduled);
  text += ", waiting producers " + to_string(stats.waiting_producers);
  text += (stats.held_back != 0 ? ", tasks held back " + to_string(stats.held_back) : "") + "\n";
  for (const auto* oldest : {&dump.oldest_task, &dump.oldest_handler}) {
    if (*oldest) text += "  oldest " + phrase(**oldest, ", waiting for ") + "\n";
  }
  for (const periodic_snapshot& repeating : dump.periodic_tasks) text += line_for(repeating);
  for (const wall_task_snapshot& once : dump.wall_tasks) {
    text += identity("  scheduled task", once.name, once.origin) + ": at " + in_utc(once.next_time) + "\n";
  }
  for (const tenant_stats& tenant : dump.tenants) text += line_for(tenant);
  return text;
}

std::string to_string(const watchdog_report& report) {
  std::string text = "pool " + in_quotes(report.pool) + ": ";
  if (report.kind == trouble::long_task) {
    text += "worker " + in_quotes(report.worker) + " has been running ";
    return text + (report.work ? phrase(*report.work, " for ") : "one job for too long");
  }
  text += report.kind == trouble::stalled_backlog
              ? "a backlog of " + to_string(report.backlog) + " has stalled"
              : to_string(report.backlog) + " handlers are waiting";
  return report.work ? text + "; the oldest is a " + phrase(*report.work, ", waiting for ") : text;
}

}  // namespace millrace
