#include "insight/hooks.hpp"

#include "insight/text.hpp"
#include "workers/thread_context.hpp"
#include "workers/worker.hpp"

#include <new>

namespace millrace::detail {

void hooks::uncaught(const std::exception_ptr& error) const noexcept {
  if (!on_uncaught_) return log(error);
  try {
    on_uncaught_(error);
  } catch (...) {
    log(std::current_exception());
  }
}

void hooks::log(const std::exception_ptr& error) const noexcept {
  try {
    const worker* self = this_thread().self;
    const std::string where =
        self != nullptr ? "thread " + in_quotes(self->name) : "pool " + in_quotes(pool_name_);
    log_line("uncaught exception in " + where + ": " + escaped(message_of(error)));
  } catch (const std::bad_alloc&) {
    log_line("uncaught exception, and no memory to describe it");
  }
}

}  // namespace millrace::detail
