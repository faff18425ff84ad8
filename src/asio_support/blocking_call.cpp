// `blocking.always`, for a thread that is not the pool's.

#include "wait/task_wait.hpp"
#include "wait/waiting.hpp"

#include <exception>
#include <tuple>
#include <utility>

namespace millrace::detail {
namespace {

class handler_wait final : public task_wait {
 public:
  explicit handler_wait(pool_core& pool) noexcept : task_wait(wait_kind::handler, never), pool_(pool) {
    may_throw = false;  // The handler refers to its caller's function.
  }

  [[nodiscard]] pool_core* handlers_pool() const noexcept override { return &pool_; }

 private:
  pool_core& pool_;
};

}  // namespace

void run_as_handler(pool_core& pool, task work) {
  pool.process().check();
  const auto pin = pool.pin();  // Whoever sees the function's effects may destroy the pool.
  const record_ptr record(task_access::record(work));
  record->has_future = true;
  record->detach(drop_reason::shut_down, pool.describe());
  const auto give_up = [&record] { record->drop(drop_reason::none); };
  const stop_callback on_stop(pool.stop_token(), give_up);
  const auto has_stopped = [&pool] { return pool.read(&scheduler::state) >= run_state::stop; };
  if (!has_stopped()) post_handler(pool, task([call = std::move(work)]() mutable { call(); }, {}));
  // Check again, since a pool that is shut down may terminate before the handler is queued.
  if (has_stopped()) give_up();

  handler_wait wait(pool);
  const task_wait::named_task named(wait, *record);
  std::ignore = wait_for(wait);
  if (const std::exception_ptr error = record->take_error()) std::rethrow_exception(error);
}

}  // namespace millrace::detail
