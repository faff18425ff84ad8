#pragma once

#include <millrace/detail/utf8.hpp>
#include <millrace/stats.hpp>

#include <prometheus/client_metric.h>
#include <prometheus/metric_family.h>
#include <prometheus/metric_type.h>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::prometheus_detail {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline double seconds(std::chrono::nanoseconds length) {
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

}  // namespace millrace::prometheus_detail
