#pragma once

#include <millrace/detail/sync.hpp>

#include <cstddef>

namespace millrace::detail {

/// Asks for the cache line at `address`, which may be null, in whatever way the compiler offers.
[[gnu::always_inline]] inline void prefetch_hint([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 1);
#endif
}

/// Asks for the cache line at `address`, which this thread is about to write.
[[gnu::always_inline]] inline void prefetch_line(const void* address) noexcept {
#ifdef __x86_64__
  // The builtin fetches for reading unless -march says otherwise.
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  prefetch_hint(address);
#endif
}

/// Prefetches all of an object that another thread wrote, so that its cache lines arrive together.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T& object) noexcept {
  const auto* bytes = reinterpret_cast<const char*>(&object);
  constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
  for (std::size_t offset = 0; offset < size; offset += 64) prefetch_line(bytes + offset);
  prefetch_line(bytes + size - 1);
}

}  // namespace millrace::detail
