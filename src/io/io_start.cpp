#include "io/io_start.hpp"

#include "base/escaping.hpp"
#include "core/pool/worker_thread.hpp"
#include "io/fallbacks.hpp"
#include "io/pool_io.hpp"

#include <exception>

namespace millrace::detail {
namespace {

/// Until `has_io`, workers do not poll, and the thread only waits for a first operation.
void start_io(pool_core& pool, bool has_io) {
  pool.process().bind_to_process();
  if (has_io) io_of(pool).start_polling();
  io_of(pool).io_thread.start(pool.name() + "-io", pool.attributes(), [owner = pool.shared_from_this()] {
    run_in_host_frame(*owner, [&owner] { run_io_thread(*owner); });
  });
  io_of(pool).demand.mark_started();
}

}  // namespace

void expose_context(pool_core& pool) noexcept { io_of(pool).demand.expose(); }

void share_context(pool_core& pool) {
  pool.process().check();
  if (io_of(pool).demand.is_shared()) return;
  start_io(pool, true);
  pool.update_quietly([&pool](scheduler& state) { io_of(pool).context.share(state); });
  io_of(pool).demand.mark_shared();
}

void look_for_io(pool_core& pool) noexcept {
  const bool has_io = io_of(pool).operations.has_io_objects();
  if (!has_io && !io_of(pool).demand.give_up_looking()) return;
  try {
    start_io(pool, has_io);
  } catch (const std::exception&) {
    // Asio allows no exception where an operation starts.
    if (has_io && io_of(pool).demand.note_failed_start()) {
      log_line("cannot start a pool's I/O thread; until that works, only its workers serve its sockets");
    }
  }
}

void adopt_io_objects(pool_core& pool) noexcept {
  try {
    if (io_of(pool).operations.has_io_objects()) share_context(pool);
  } catch (const std::exception&) {
    // Ignored: the workers and the runner poll without the I/O thread.
  }
}

void io_thread_retry::retry() noexcept {
  if (pool_.signalled(signal::driver) && io_of(pool_).demand.is_undecided()) look_for_io(pool_);
}

}  // namespace millrace::detail
