// The work that a tracked executor stands for.

#include "base/escaping.hpp"
#include "core/pool/outstanding_work.hpp"
#include "io/io_start.hpp"
#include "io/pool_io.hpp"

#include <millrace/detail/completion_guard.hpp>

#include <atomic>
#include <utility>

namespace millrace::detail {

namespace {

/// Only warns, since Asio allows no exception where an operation starts.
void warn_of_work_in_child() noexcept {
  static constinit std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  log_line("an operation on a pool that started its threads before fork() will never complete in the child");
}

struct last_tracked {
  pool_core* pool = nullptr;
};

}  // namespace

void work_started(pool_core& pool) noexcept {
  per_thread<last_tracked>().pool = &pool;
  begin_work(pool);
  if (this_worker(pool) == nullptr && pool.process().left_in_parent()) [[unlikely]] {
    if (!pool.left_behind()) warn_of_work_in_child();
  } else if (io_of(pool).demand.is_undecided()) {
    look_for_io(pool);
  }
}

void work_finished(pool_core& pool) noexcept { end_work(pool); }

pool_core* completion_guard::take_last_tracked_pool() noexcept {
  return std::exchange(per_thread<last_tracked>().pool, nullptr);
}

}  // namespace millrace::detail
