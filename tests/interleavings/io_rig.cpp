#include "interleavings/io_rig.hpp"

#include <utility>

namespace millrace::interleavings {

io_rig::io_rig(pool_options options) : rig(std::move(options)), driver_((*this)->core()) {}

io_rig::~io_rig() {
  await_rest();
  for (io_operation& operation : operations_) operation.work.reset();
  destroy_pool();  // Before its driver.
}

io_operation& io_rig::start_operation(action handler) {
  io_operation& operation = operations_.emplace_back();
  operation.handler = &add(std::move(handler));
  operation.work = (*this)->track_work();
  start_io();
  return operation;
}

io_operation& io_rig::start_inline_operation() {
  start_io();
  return operations_.emplace_back();
}

void io_rig::make_ready(io_operation& operation) { driver_.make_ready(task_for(operation)); }

void io_rig::post_operation(io_operation& operation) {
  detail::post_io_operation((*this)->core(), task_for(operation));
}

task io_rig::task_for(io_operation& operation) {
  return [this, &operation, &core = (*this)->core()] {
    check(++operation.runs == 1, "an operation runs at most once");
    check(simulation::mutexes_held() == 0, "an operation runs under no pool lock");
    check(!detail::may_run_inline(core), "a completion handler is a job of its own");
    if (operation.handler == nullptr) return operation.done.open();
    coin() ? post(*operation.handler) : dispatch(*operation.handler);
    operation.work.reset();
  };
}

void io_rig::check_all_completed(simulation::location where) {
  check_all_ran(where);
  for (const io_operation& operation : operations_) check(operation.runs == 1, "every operation runs", where);
  check(simulation::timed_waits() == 0, "a pool at rest has no wake-ups", where);
}

}  // namespace millrace::interleavings
