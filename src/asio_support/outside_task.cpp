#include "asio_support/outside_task.hpp"

#include "base/scope_exit.hpp"
#include "wait/strand_chain.hpp"

#include <millrace/detail/core_api.hpp>

namespace millrace::detail {

void call_as_handler(inline_call handler) {
  const outside_task scope;
  // In no strand, so that a dispatch back to a coroutine task's strand enters that task again.
  const strand_chain outer = strand_chain::own();
  strand_chain::own() = {nullptr, &outer};
  const scope_exit leave([&outer] { strand_chain::own() = outer; });
  handler();
}

}  // namespace millrace::detail
