#pragma once

#include <millrace/pool_registry.hpp>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>
#include <string>
#include <vector>

namespace millrace {

/// The `millrace_*` metrics of the pools added to it, labelled by pool. It reads them when it is scraped, so
/// it costs a pool nothing in between. Thread-safe.
class prometheus_collector : public pool_registry, public prometheus::Collectable {
 public:
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

  /// `Collect()` in Prometheus's text format, version 0.0.4.
  [[nodiscard]] std::string text() const;
};

}  // namespace millrace
