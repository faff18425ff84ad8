#include "runtime/io_start.hpp"

#include "runtime/fallbacks.hpp"
#include "runtime/io.hpp"
#include "text/escaping.hpp"

#include <millrace/detail/io_driver.hpp>

#include <exception>

namespace millrace::detail {
namespace {

/// Until `has_io`, workers do not poll, and the thread only waits for a first operation.
void start_io(pool_core& pool, bool has_io) {
  pool.home().settle();
  if (has_io) mark_io_started(pool);
  pool.io_thread().start(pool.name() + "-io", pool.attributes(), [owner = pool.shared_from_this()] {
    run_in_host_frame(*owner, [&owner] { run_io_thread(*owner); });
  });
  pool.demand_for_io().mark_started();
}

}  // namespace

void set_io_driver(pool_core& pool, io_driver& driver) noexcept { pool.io().attach(driver); }

void expose_context(pool_core& pool) noexcept { pool.demand_for_io().expose(); }

void share_context(pool_core& pool) {
  pool.home().check();
  if (pool.demand_for_io().is_shared()) return;
  start_io(pool, true);
  pool.update_quietly([](scheduler& state) { state.context_shared(); });
  pool.demand_for_io().mark_shared();
}

void look_for_io(pool_core& pool) noexcept {
  const bool has_io = pool.io().has_io_objects();
  if (!has_io && !pool.demand_for_io().give_up_looking()) return;
  try {
    start_io(pool, has_io);
  } catch (const std::exception&) {
    // Asio allows no exception where an operation starts.
    if (has_io && pool.demand_for_io().note_failed_start()) {
      log_line("cannot start a pool's I/O thread; until that works, only its workers serve its sockets");
    }
  }
}

void adopt_io_objects(pool_core& pool) noexcept {
  try {
    if (pool.io().has_io_objects()) share_context(pool);
  } catch (const std::exception&) {
    // Ignored: the workers and the runner poll without the I/O thread.
  }
}

void retry_io_thread(pool_core& pool) noexcept {
  if (pool.signalled(signal::io) && pool.demand_for_io().is_undecided()) look_for_io(pool);
}

}  // namespace millrace::detail
