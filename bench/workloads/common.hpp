#pragma once

#include "harness/settings.hpp"
#include "workloads/contestant.hpp"
#include "workloads/latency.hpp"
#include "workloads/throughput.hpp"

namespace bench {

/// The workloads that any pool can run.
template <contestant Pool>
workload_table common_workloads() {
  return {{"empty", flood<Pool>},
          {"empty-48", flood<Pool, task_of_48_bytes>},
          {"work", flood<Pool, working_task>},
          {"chains", chains<Pool>},
          {"round-trip", round_trip<Pool>},
          {"trickle", trickle<Pool>},
          {"idle", idle<Pool>}};
}

}  // namespace bench
