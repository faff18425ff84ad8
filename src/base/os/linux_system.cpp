#include "base/os/os.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <limits>
#include <new>

namespace millrace::detail::os {
namespace {

/// The system calls have time types of their own. The C library's `timespec` changes with `_TIME_BITS`.
template <class Field>
long futex(long call, const void* word, int operation, std::uint32_t value,
           std::optional<std::chrono::nanoseconds> deadline) noexcept {
  const auto time = deadline.value_or(std::chrono::nanoseconds::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array<Field, 2> until{
      static_cast<Field>(std::min<std::int64_t>(seconds.count(), std::numeric_limits<Field>::max())),
      static_cast<Field>((time - seconds).count())};
  return syscall(call, word, operation, value, deadline ? until.data() : nullptr, nullptr,
                 FUTEX_BITSET_MATCH_ANY);
}

void futex(const void* word, int operation, std::uint32_t value,
           std::optional<std::chrono::nanoseconds> deadline) noexcept {
#ifdef SYS_futex_time64
  // On a 32-bit system the other call's time ends in 2038, but this one needs Linux 5.1.
  if (futex<std::int64_t>(SYS_futex_time64, word, operation, value, deadline) != -1 || errno != ENOSYS)
    return;
#endif
#ifdef SYS_futex
  futex<__kernel_long_t>(SYS_futex, word, operation, value, deadline);
#endif
}

template <class Time>
std::optional<std::chrono::nanoseconds> since_epoch(Time deadline) noexcept {
  // libc++'s wall clock counts microseconds, and so goes further than nanoseconds do.
  constexpr auto furthest = std::chrono::floor<typename Time::duration>(std::chrono::nanoseconds::max());
  if (deadline.time_since_epoch() >= furthest) return std::nullopt;
  return std::max(deadline.time_since_epoch(), Time::duration::zero());
}

}  // namespace

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  // FUTEX_WAIT_BITSET takes an absolute CLOCK_MONOTONIC time, which is steady_clock's.
  futex(&word, FUTEX_WAIT_BITSET_PRIVATE, expected, since_epoch(deadline));
}

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, wall_time deadline) noexcept {
  // The kernel ends an absolute wait on CLOCK_REALTIME when that clock gets there, by whatever way.
  futex(&word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, expected, since_epoch(deadline));
}

bool may_have_come(time_point time) noexcept {
  constexpr std::chrono::milliseconds longest_lag{
      200};  // The coarse clock moves with each tick, of at most 10 ms.
  timespec coarse{};
  if (clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse) != 0) return true;
  return time <= time_point(std::chrono::seconds(coarse.tv_sec) + std::chrono::nanoseconds(coarse.tv_nsec) +
                            longest_lag);
}

void wake(const void* word) noexcept { futex(word, FUTEX_WAKE_PRIVATE, 1, std::nullopt); }

unsigned long exchange_timer_slack(unsigned long slack) noexcept {
  const int before = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, slack);
  return before > 0 ? static_cast<unsigned long>(before) : 0;
}

void* map_pages(std::size_t size) {
  void* pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

void unmap_pages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

}  // namespace millrace::detail::os
