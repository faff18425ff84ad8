#include <millrace/prometheus.hpp>

#include "periodic_metrics.hpp"
#include "sample_writer.hpp"

#include <millrace/detail/stats_fields.hpp>
#include <millrace/detail/utf8.hpp>

#include <prometheus/client_metric.h>
#include <prometheus/text_serializer.h>
#include <string_view>

namespace millrace {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus_detail::infinity;
using prometheus_detail::sample_writer;
using prometheus_detail::seconds;

void write_config(sample_writer& out, const pool_config& config) {
  out.gauge("millrace_core_threads", "Workers that the pool keeps when idle.",
            static_cast<double>(config.core_threads));
  out.gauge("millrace_max_threads", "The most workers that the pool may have.",
            static_cast<double>(config.max_threads));
  out.gauge("millrace_queue_capacity", "The most tasks that may wait.",
            config.queue_capacity == unbounded ? infinity : static_cast<double>(config.queue_capacity));
  out.gauge("millrace_keep_alive_seconds", "Idle time after which a worker leaves.",
            seconds(config.keep_alive));
}

void write_stats(sample_writer& out, const pool_stats& stats) {
  using enum run_state;
  for (const run_state state : {running, shutdown, stop, tidying, terminated}) {
    out.gauge("millrace_state", "1 for the state that the pool is in.", state == stats.state ? 1 : 0)
        .label.push_back({"state", std::string(to_string(state))});
  }
  for (const auto& field : detail::gauge_fields) {
    out.gauge(field.metric, field.help, static_cast<double>(stats.*field.member));
  }
  for (const auto& field : detail::counter_fields) {
    out.counter(field.metric, field.help, static_cast<double>(stats.*field.member));
  }
}

void write_tenant(sample_writer& out, const tenant_stats& tenant) {
  const ClientMetric::Label label{"tenant", detail::valid_utf8(tenant.name)};
  out.gauge("millrace_tenant_weight", "A tenant's share of the workers' time, beside other tenants' weights.",
            tenant.weight)
      .label.push_back(label);
  for (const auto& field : detail::tenant_gauge_fields) {
    out.gauge(field.metric, field.help, static_cast<double>(tenant.*field.member)).label.push_back(label);
  }
  for (const auto& field : detail::tenant_counter_fields) {
    out.counter(field.metric, field.help, static_cast<double>(tenant.*field.member)).label.push_back(label);
  }
  out.counter("millrace_tenant_run_time_seconds_total", "The workers' time that a tenant has had.",
              tenant.run_time.count())
      .label.push_back(label);
}

void write_timing(sample_writer& out, const pool_timing& timing) {
  for (const auto& field : detail::histogram_fields)
    out.durations(field.metric, field.help, timing.*field.member);
}

void write_limiter(sample_writer& out, const limiter_stats& stats) {
  for (const auto& field : detail::limiter_gauge_fields) {
    out.gauge(field.metric, field.help, static_cast<double>(stats.*field.member));
  }
  for (const auto& field : detail::limiter_counter_fields) {
    out.counter(field.metric, field.help, static_cast<double>(stats.*field.member));
  }
}

}  // namespace

void prometheus_collector::add(const detail::limiter_base& source) {
  limiters_.add("limiter", source.stats().name, detail::weak_limiter(source));
}

bool prometheus_collector::remove_limiter(std::string_view name) { return limiters_.remove(name); }

std::vector<limiter_stats> prometheus_collector::limiters() const { return limiters_.all(); }

std::vector<MetricFamily> prometheus_collector::Collect() const {
  std::vector<MetricFamily> families;
  for (const pool_control& pool : pools()) {
    sample_writer out(families, "pool", pool.name());
    const pool_config config = pool.config();
    write_config(out, config);
    write_stats(out, pool.stats());
    for (const tenant_stats& tenant : pool.tenants()) write_tenant(out, tenant);
    write_periodic_tasks(out, pool.periodic_tasks());
    if (config.timing) write_timing(out, pool.timing());
  }
  for (const limiter_stats& stats : limiters()) {
    sample_writer out(families, "limiter", stats.name);
    write_limiter(out, stats);
  }
  return families;
}

std::string prometheus_collector::text() const { return prometheus::TextSerializer().Serialize(Collect()); }

}  // namespace millrace
