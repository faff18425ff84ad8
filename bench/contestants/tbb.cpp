// oneTBB: an arena whose slots all go to workers.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <utility>

#include "workloads/common.hpp"

namespace bench {
namespace {

/// oneTBB calls a task as const.
template <class F>
struct callable_as_const {
  void operator()() const { task(); }
  mutable F task;
};

class tbb_pool {
 public:
  // The limit counts the main thread.
  explicit tbb_pool(const settings& given)
      : limit_(tbb::global_control::max_allowed_parallelism, given.workers + 1),
        arena_(static_cast<int>(given.workers), 0) {
    arena_.initialize();
  }
  ~tbb_pool() noexcept {
    arena_.execute([this] { spawned_.wait(); });
  }

  template <class F>
  void post(F task) {
    arena_.enqueue(callable_as_const<F>{std::move(task)});
  }

  /// Goes to the worker's own deque, which is faster than the arena's queue.
  void post_from_task(auto task) { spawned_.run(std::move(task)); }

 private:
  tbb::global_control limit_;
  tbb::task_arena arena_;
  tbb::task_group spawned_;
};

}  // namespace

workload_table workloads() { return common_workloads<tbb_pool>(); }

}  // namespace bench
