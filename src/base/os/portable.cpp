// The OS layer on the standard library alone, but for what portable_threads.cpp or windows_threads.cpp adds.
// It reads a thread's CPU clock where POSIX offers one.

#include "base/os/os.hpp"

#if __has_include(<sys/resource.h>)
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <new>

namespace millrace::detail::os {
namespace {

struct waiting_place {
  mutex guard;
  condition changed;
};

/// Words share these by address. Never destroyed, since a static pool may outlive other statics.
waiting_place& place_for(const void* word) noexcept {
  using table = std::array<waiting_place, 61>;
  alignas(table) static std::array<std::byte, sizeof(table)> storage;
  static table& places = *::new (storage.data()) table;
  return places[reinterpret_cast<std::uintptr_t>(word) % places.size()];
}

constexpr std::align_val_t page_alignment{4096};

}  // namespace

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  waiting_place& place = place_for(&word);
  std::unique_lock lock(place.guard);
  if (word.load() == expected) wait(place.changed, lock, deadline);
}

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, wall_time deadline) noexcept {
  if (deadline == wall_time::max()) return wait_on(word, expected, never);
  // The standard does not promise that a wait notices a jump, so the caller gets to look once a second.
  const wall_time current = wall_now();
  wait_on(word, expected,
          now() + (std::clamp(deadline, current, current + std::chrono::seconds(1)) - current));
}

bool may_have_come(time_point /*time*/) noexcept { return true; }

void wake(const void* word) noexcept {
  waiting_place& place = place_for(word);
  // Passing through the lock shuts out a waiter that has read the word and not yet begun to wait.
  place.guard.lock();
  place.guard.unlock();
  place.changed.notify_all();
}

unsigned long exchange_timer_slack(unsigned long /*slack*/) noexcept { return 0; }

void* map_pages(std::size_t size) { return ::operator new(size, page_alignment); }

void unmap_pages(void* pages, std::size_t /*size*/) noexcept { ::operator delete(pages, page_alignment); }

std::shared_ptr<const inherited_attributes> capture_attributes() { return nullptr; }

std::shared_ptr<const inherited_attributes> process_attributes() { return nullptr; }

std::shared_ptr<const inherited_attributes> capture_for_adoption() { return nullptr; }

void adopt(const inherited_attributes* /*attributes*/) noexcept {}

bool is_lowered(const inherited_attributes* /*attributes*/) noexcept { return false; }

bool is_demoted() noexcept { return false; }

#if __has_include(<sys/resource.h>) && defined(_POSIX_THREAD_CPUTIME) && _POSIX_THREAD_CPUTIME >= 0

thread_id own_thread() noexcept {
  clockid_t clock{};
  if (pthread_getcpuclockid(pthread_self(), &clock) != 0) return {};
  return {1, static_cast<std::int32_t>(clock)};
}

std::optional<std::chrono::nanoseconds> cpu_time(thread_id thread) noexcept {
  timespec used{};
  if (thread == thread_id{} || clock_gettime(static_cast<clockid_t>(thread.clock), &used) != 0)
    return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::optional<std::uint64_t> times_blocked() noexcept {
  rusage usage{};
  // A system that does not count them says zero.
  if (getrusage(RUSAGE_SELF, &usage) != 0 || usage.ru_nvcsw == 0) return std::nullopt;
  return static_cast<std::uint64_t>(usage.ru_nvcsw);
}

#else

thread_id own_thread() noexcept { return {}; }

std::optional<std::chrono::nanoseconds> cpu_time(thread_id /*thread*/) noexcept { return std::nullopt; }

std::optional<std::uint64_t> times_blocked() noexcept { return std::nullopt; }

#endif

std::optional<bool> is_blocked(thread_id /*thread*/) noexcept { return std::nullopt; }

}  // namespace millrace::detail::os
