#pragma once

#include <millrace/detail/limiter_base.hpp>
#include <millrace/detail/weak_registry.hpp>
#include <millrace/pool_registry.hpp>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// The `millrace_*` metrics of the pools and limiters added to it, labelled by name. It reads them when it is
/// scraped, so it costs them nothing in between. Thread-safe.
class prometheus_collector : public pool_registry, public prometheus::Collectable {
 public:
  using pool_registry::add;

  /// Holds a `limiter` as it does a pool. Throws `std::invalid_argument` if another limiter has its name.
  void add(const detail::limiter_base& source);

  /// Stops publishing a limiter. False if there is none of that name.
  bool remove_limiter(std::string_view name);

  /// The statistics of each limiter that still exists, in order of name.
  [[nodiscard]] std::vector<limiter_stats> limiters() const;

  /// Reads every pool and limiter now. A `prometheus::Exposer` calls it for each scrape.
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

  /// `Collect()` in Prometheus's text format, version 0.0.4.
  [[nodiscard]] std::string text() const;

 private:
  detail::weak_registry<detail::weak_limiter> limiters_;
};

}  // namespace millrace
