#include "io/busy_polling.hpp"

#include <algorithm>
#include <cstdint>

namespace millrace::detail {

busy_polling::busy_polling(pool_core& pool, std::chrono::nanoseconds length) noexcept
    : pool_(pool), length_(length) {
  if (length.count() != 0) pool.set_park_hook(*this);
}

time_point busy_polling::ends_for(const worker& self) const noexcept {
  if (length_.count() == 0) return time_point::min();
  struct last_spell {
    const worker* of = nullptr;
    std::uint64_t after_job = 0;
    time_point ends{};
  };
  last_spell& last = per_thread<last_spell>();
  const std::uint64_t jobs = self.jobs_run.load(relaxed);
  if (last.of != &self || last.after_job != jobs) last = {&self, jobs, after(os::now(), length_)};
  return last.ends;
}

void busy_polling::before_park(worker& self, time_point real_deadline, bool wakes_first) noexcept {
  const time_point ends = std::min(ends_for(self), real_deadline);
  if (!wakes_first) return;
  awake_.store(&self, relaxed);
  while (!self.wakeup.is_unparked() && awake_.load(relaxed) == &self && !pool_.signalled(signal::driver) &&
         os::now() < ends) {
    cpu_relax(2);
  }
}

}  // namespace millrace::detail
