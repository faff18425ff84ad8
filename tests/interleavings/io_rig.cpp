#include "interleavings/io_rig.hpp"

#include <utility>

namespace millrace::interleavings {

io_rig::io_rig(pool_options options) : rig(std::move(options)), driver_((*this)->core()) {}

io_rig::~io_rig() {
  await_rest();
  for (io_operation& operation : operations_) operation.work.reset();
  destroy_pool();  // Before its driver.
}

void io_rig::start_io() {
  driver_.make_io_object();
  detail::expose_context((*this)->core());
  static_cast<void>((*this)->track_work());
}

void io_rig::share_context() {
  detail::share_context((*this)->core());
  shared_ = true;
}

io_operation& io_rig::start_operation(action handler) {
  io_operation& operation = operations_.emplace_back();
  operation.handler = &add(std::move(handler));
  operation.work = (*this)->track_work();
  start_io();
  driver_.start_work();
  return operation;
}

io_operation& io_rig::start_inline_operation(action inside) {
  io_operation& operation = operations_.emplace_back();
  operation.inside = std::move(inside);
  if (!shared_) start_io();
  driver_.start_work();
  return operation;
}

void io_rig::make_ready(io_operation& operation) { driver_.make_ready(task_for(operation)); }

void io_rig::post_operation(io_operation& operation) { driver_.post(task_for(operation)); }

task io_rig::task_for(io_operation& operation) {
  return [this, &operation, &core = (*this)->core()] {
    check(++operation.runs == 1, "an operation runs at most once");
    check(simulation::mutexes_held() == 0, "an operation runs under no pool lock");
    check(!detail::may_run_inline(core), "a completion handler is a job of its own");
    if (operation.inside) operation.inside();
    if (operation.handler == nullptr) return operation.done.open();
    post(*operation.handler);
    operation.work.reset();
  };
}

void io_rig::check_all_completed(simulation::location where) {
  check_all_ran(where);
  for (const io_operation& operation : operations_) check(operation.runs == 1, "every operation runs", where);
  check(simulation::timed_waits() == 0, "a pool at rest has no wake-ups", where);
}

}  // namespace millrace::interleavings
