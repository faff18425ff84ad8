#include <millrace/detail/spin_lock.hpp>

#include "os/os.hpp"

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
  // Staying away for a while leaves the cache line with the holder, which does more for throughput than
  // taking turns.
  backoff patience;
  do {
    patience.wait();
  } while (held_.load(relaxed) || held_.exchange(true));
}

}  // namespace millrace::detail
