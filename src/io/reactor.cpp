#include "io/reactor.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <mutex>

namespace millrace::detail {

void reactor::attach(io_driver& driver) noexcept {
  driver_ = &driver;
  dormant_.store(true, relaxed);
}

void reactor::detach() noexcept {
  dormant_.store(false, relaxed);
  const std::lock_guard lock(driver_guard_);
  driver_ = nullptr;
}

bool reactor::poll(std::size_t worker) noexcept {
  count_poll();
  return try_take() && give_back(worker, driver_->poll(at_once));
}

bool reactor::wait(std::size_t worker, parker& sleeper, time_point real_deadline) noexcept {
  if (worker != nobody) count_poll();
  // Taken before parking, or another thread's poll could consume the interrupt that is meant for this one.
  for (backoff patience; !try_take(); patience.wait()) {
    if (sleeper.try_consume()) return false;
  }
  std::size_t found = 0;
  sleeper.park_in([&] { found = driver_->poll(real_deadline); });
  return give_back(worker, found);
}

void reactor::interrupt() noexcept {
  const std::lock_guard lock(driver_guard_);
  if (driver_ != nullptr) driver_->interrupt();
}

// Acquire pairs with the release in give_back().
bool reactor::try_take() noexcept { return !taken_.load(relaxed) && !taken_.exchange(true, acquire); }

bool reactor::give_back(std::size_t worker, std::size_t found) noexcept {
  if (found != 0) last_poller_.store(worker, relaxed);
  taken_.store(false, release);
  return found != 0;
}

void reactor::count_poll() noexcept { worker_polls_.store(worker_polls() + 1, relaxed); }

}  // namespace millrace::detail
