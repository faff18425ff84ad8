#include "os/os.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <new>

namespace millrace::detail::os {

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  // FUTEX_WAIT_BITSET takes an absolute CLOCK_MONOTONIC time, which is steady_clock's.
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const timespec until{.tv_sec = seconds.count(), .tv_nsec = (deadline.time_since_epoch() - seconds).count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &until,
          nullptr, FUTEX_BITSET_MATCH_ANY);
}

void wake(const void* word) noexcept { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

void sharpen_timers() noexcept { prctl(PR_SET_TIMERSLACK, 1UL); }

void* map_pages(std::size_t size) {
  void* pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

void unmap_pages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

}  // namespace millrace::detail::os
