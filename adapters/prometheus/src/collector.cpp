#include <millrace/prometheus.hpp>

#include <millrace/detail/stats_fields.hpp>
#include <millrace/detail/utf8.hpp>

#include <prometheus/client_metric.h>
#include <prometheus/metric_type.h>
#include <prometheus/text_serializer.h>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <string_view>

namespace millrace {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

constexpr double infinity = std::numeric_limits<double>::infinity();

double seconds(std::chrono::nanoseconds length) {
  return length == std::chrono::nanoseconds::max() ? infinity : std::chrono::duration<double>(length).count();
}

/// Adds the samples of one pool or limiter to the families that all of them share.
class sample_writer {
 public:
  sample_writer(std::vector<MetricFamily>& families, const char* kind, const std::string& name)
      : families_(families), source_{kind, detail::valid_utf8(name)} {}

  ClientMetric& gauge(const char* name, const char* help, double value) {
    ClientMetric& sample = add(name, help, MetricType::Gauge);
    sample.gauge.value = value;
    return sample;
  }

  ClientMetric& counter(const char* name, const char* help, double value) {
    ClientMetric& sample = add(name, help, MetricType::Counter);
    sample.counter.value = value;
    return sample;
  }

  void durations(const char* name, const char* help, const histogram& source) {
    auto& target = add(name, help, MetricType::Histogram).histogram;
    target.sample_sum = source.sum.count();
    for (std::size_t bucket = 0; bucket < histogram::bucket_count; ++bucket) {
      target.sample_count += source.buckets[bucket];
      target.bucket.push_back({target.sample_count, seconds(histogram::upper_bound(bucket))});
    }
  }

 private:
  ClientMetric& add(const char* name, const char* help, MetricType type) {
    auto family = std::ranges::find(families_, std::string_view(name), &MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
    ClientMetric& sample = family->metric.emplace_back();
    sample.label.push_back(source_);
    return sample;
  }

  std::vector<MetricFamily>& families_;
  ClientMetric::Label source_;
};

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
