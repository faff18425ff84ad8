// The start and the end of the work that a tracked executor stands for.

#include "runtime/io_start.hpp"
#include "runtime/thread_context.hpp"
#include "text/escaping.hpp"

#include <atomic>
#include <cstddef>

namespace millrace::detail {
namespace {

void add_to_own_share(worker& self, std::ptrdiff_t pieces) noexcept {
  self.outstanding.store(self.outstanding.load(relaxed) + pieces, relaxed);
}

/// Asio allows no exception where an operation starts.
void warn_of_work_in_child() noexcept {
  static constinit std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  log_line("an operation on a pool that started its threads before fork() will never complete in the child");
}

}  // namespace

void work_started(pool_core& pool) noexcept {
  this_thread().last_tracked = &pool;
  if (worker* self = this_worker(pool)) {
    add_to_own_share(*self, 1);
  } else {
    pool.outstanding().start();
    if (pool.home().in_forked_child()) [[unlikely]] {
      if (!pool.left_behind()) warn_of_work_in_child();
      return;
    }
  }
  if (pool.demand_for_io().is_undecided()) look_for_io(pool);
}

void work_finished(pool_core& pool) noexcept {
  // The scheduler hears of this when the worker next idles.
  if (worker* self = this_worker(pool)) return add_to_own_share(*self, -1);
  if (!pool.outstanding().try_finish() && !pool.home().in_forked_child()) pool.finish_outstanding_work();
}

}  // namespace millrace::detail
