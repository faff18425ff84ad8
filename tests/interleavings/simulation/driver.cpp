#include "interleavings/simulation/driver.hpp"

#include <mutex>
#include <utility>

namespace millrace::simulation {

driver::driver(detail::pool_core& pool) noexcept : pool_(pool) { detail::set_io_driver(pool, *this); }

void driver::start() {
  const std::lock_guard lock(start_guard_);
  if (!std::exchange(started_, true)) detail::start_io(pool_);
}

void driver::make_ready(task operation) {
  events_.fetch_add(1, detail::release);
  ready_.push_back(std::move(operation));
  wake_one(this);
}

std::size_t driver::poll(time_point real_deadline) noexcept {
  if (!started_) fail("nobody polls before start_io()");
  if (std::exchange(polling_, true)) fail("one thread polls at a time");
  if (mutexes_held() != 0) fail("a thread polls under no pool lock");
  poller_state_.write();
  step();
  if (ready_.empty() && !interrupted_ && real_deadline > now()) block(this, real_deadline);
  interrupted_ = false;
  std::vector<task> found = std::exchange(ready_, {});
  if (!found.empty()) events_.exchange(0, detail::acquire);
  for (task& operation : found) detail::push_io_operation(pool_, std::move(operation));
  polling_ = false;
  return found.size();
}

void driver::interrupt() noexcept {
  step();
  interrupted_ = true;
  wake_one(this);
}

}  // namespace millrace::simulation
