// Taskflow's executor.

#include <cstddef>
#include <taskflow/taskflow.hpp>
#include <utility>

#include "workloads/common.hpp"

namespace bench {
namespace {

class taskflow_pool {
 public:
  explicit taskflow_pool(const settings& given) : executor_(given.workers) {}

  void post(auto task) { executor_.silent_async(std::move(task)); }
  std::size_t call(auto task) { return executor_.async(std::move(task)).get(); }

 private:
  tf::Executor executor_;
};

}  // namespace

workload_table workloads() { return common_workloads<taskflow_pool>(); }

}  // namespace bench
