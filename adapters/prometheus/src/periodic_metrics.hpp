#pragma once

#include "sample_writer.hpp"

#include <millrace/dump.hpp>

#include <vector>

namespace millrace::prometheus_detail {

/// Tasks that would have the same label are written as one, with the worst of their gauges.
void write_periodic_tasks(sample_writer& out, const std::vector<periodic_snapshot>& tasks);

}  // namespace millrace::prometheus_detail
