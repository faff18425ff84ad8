#include "periodic_metrics.hpp"

#include <millrace/detail/utf8.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace millrace::prometheus_detail {
namespace {

/// An origin loses its folders, which differ from one build to the next.
std::string label_of(const periodic_snapshot& series) {
  if (!series.name.empty()) return detail::valid_utf8(series.name);
  const std::string_view file = series.origin.file_name();
  return detail::valid_utf8(file.substr(file.find_last_of("/\\") + 1)) + ':' +
         std::to_string(series.origin.line());
}

/// Of all the tasks that have one label.
struct periodic_figures {
  std::uint64_t runs = 0, failures = 0, failures_in_a_row = 0, ended = 0, running = 0;
  wall_time last_success = wall_time::max(), scheduled_at = wall_time::max();
  std::chrono::nanoseconds overdue{}, period{};
};

void merge(periodic_figures& total, const periodic_snapshot& series) {
  total.runs += series.runs;
  total.failures += series.failures;
  total.last_success = std::min(total.last_success, series.last_success.value_or(wall_time()));
  total.scheduled_at = std::min(total.scheduled_at, series.scheduled_at);
  if (!series.by_trigger) total.period = std::max(total.period, series.period);
  if (series.ended_by_error) {
    ++total.ended;
    return;
  }
  total.failures_in_a_row = std::max(total.failures_in_a_row, series.failures_in_a_row);
  if (series.due_in) {
    total.overdue = std::max(total.overdue, -*series.due_in);
  } else {
    ++total.running;
  }
}

void write_figures(sample_writer& out, const ClientMetric::Label& label, const periodic_figures& figures) {
  const auto counter = [&](const char* name, const char* help, std::uint64_t value) {
    out.counter(name, help, static_cast<double>(value)).label.push_back(label);
  };
  const auto gauge = [&](const char* name, const char* help, auto value) {
    out.gauge(name, help, static_cast<double>(value)).label.push_back(label);
  };
  const auto since_1970 = [](wall_time time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
  };
  counter("millrace_periodic_runs_total", "Runs of a periodic task that have ended.", figures.runs);
  counter("millrace_periodic_failures_total", "Runs of a periodic task that threw.", figures.failures);
  gauge("millrace_periodic_failures_in_a_row", "Runs that threw since the last that did not.",
        figures.failures_in_a_row);
  gauge("millrace_periodic_ended_by_error",
        "1 if an error ended the task, and it has not been scheduled again.", figures.ended);
  gauge("millrace_periodic_running", "1 during a run.", figures.running);
  gauge("millrace_periodic_overdue_seconds", "How long the next run has been due.", seconds(figures.overdue));
  gauge("millrace_periodic_last_success_timestamp_seconds",
        "When the last run that did not throw ended, or 0.", since_1970(figures.last_success));
  gauge("millrace_periodic_scheduled_timestamp_seconds", "When the task was scheduled.",
        since_1970(figures.scheduled_at));
  gauge("millrace_periodic_period_seconds", "The period or delay, or 0 for a task that has a trigger.",
        seconds(figures.period));
}

}  // namespace

void write_periodic_tasks(sample_writer& out, const std::vector<periodic_snapshot>& tasks) {
  std::map<std::string, periodic_figures> by_label;
  for (const periodic_snapshot& series : tasks) merge(by_label[label_of(series)], series);
  for (const auto& [label, figures] : by_label) write_figures(out, {"task", label}, figures);
}

}  // namespace millrace::prometheus_detail
