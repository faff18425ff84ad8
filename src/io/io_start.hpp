#pragma once

// Finding out that a pool has I/O, and starting its I/O thread.

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Starts the I/O thread if the pool needs one. For a pool whose `io_demand` is undecided.
void look_for_io(pool_core& pool) noexcept;
/// Shares the context if it has I/O objects. The pool converts to `io_context&`, so some may use it directly.
void adopt_io_objects(pool_core& pool) noexcept;
/// Tries again to start the I/O thread of a pool that has I/O, whenever its workers may be about to go.
class io_thread_retry final : public pool_service {
 public:
  explicit io_thread_retry(pool_core& pool) : pool_(pool) { pool.add_service(*this); }

 private:
  void worker_retires() noexcept override { retry(); }
  void after_shutdown() noexcept override { retry(); }
  void retry() noexcept;

  pool_core& pool_;
};

}  // namespace millrace::detail
