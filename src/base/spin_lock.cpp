#include <millrace/detail/spin_lock.hpp>

#include "base/os/os.hpp"

namespace millrace::detail {

void backoff::wait() noexcept {
  constexpr unsigned yields = 16;
  if (spins()) {
    cpu_relax(16U << round_);
  } else if (round_ < spinning_rounds + yields) {
    os::yield();
  } else {
    return os::nap();
  }
  ++round_;
}

void spin_lock::contend() noexcept {
  // Backing off leaves the cache line with the holder, which does more for throughput than fairness would.
  backoff pause;
  do {
    pause.wait();
  } while (held_.load(relaxed) || held_.exchange(true));
}

}  // namespace millrace::detail
