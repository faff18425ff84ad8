// Threads from the standard library, which cannot name them or set their stack, niceness or affinity.

#include "base/os/os.hpp"

#include <cstdint>
#include <thread>
#include <utility>

// AddressSanitizer may keep local variables on the heap.
#ifdef __SANITIZE_ADDRESS__
#define MILLRACE_HAS_FAKE_STACK
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MILLRACE_HAS_FAKE_STACK
#endif
#endif
#ifdef MILLRACE_HAS_FAKE_STACK
#include <sanitizer/asan_interface.h>
#endif

namespace millrace::detail::os {

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const inherited_attributes* /*attributes*/) {
  return thread_handle([&] { return std::thread(std::move(body)); });
}

std::size_t usable_cpus() { return std::thread::hardware_concurrency(); }

stack_space own_stack() noexcept { return {}; }

/// The bounds are unknown, so this goes by the distance from its own frame.
bool is_on_own_stack(const void* object) noexcept {
#ifdef MILLRACE_HAS_FAKE_STACK
  void* const fake_stack = __asan_get_current_fake_stack();
  if (__asan_addr_is_in_fake_stack(fake_stack, const_cast<void*>(object), nullptr, nullptr) != nullptr)
    return true;
#endif
  constexpr std::uintptr_t near = std::uintptr_t{1} << 20U;
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return reinterpret_cast<std::uintptr_t>(object) - here < near;
}

}  // namespace millrace::detail::os
