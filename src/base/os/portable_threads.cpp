// Threads from the standard library, which cannot name them or set their stack, niceness or affinity.

#include "base/os/os.hpp"

#include <cstdint>
#include <thread>
#include <utility>

namespace millrace::detail::os {

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const inherited_attributes* /*attributes*/) {
  return thread_handle([&] { return std::thread(std::move(body)); });
}

std::size_t usable_cpus() { return std::thread::hardware_concurrency(); }

stack_space own_stack() noexcept { return {}; }

/// The bounds are unknown, so this goes by the distance from a variable of its own.
bool is_on_own_stack(const void* object) noexcept {
  constexpr std::uintptr_t near = std::uintptr_t{1} << 20U;
  return reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(&object) + near <
         2 * near;
}

}  // namespace millrace::detail::os
