// Threads from the standard library, which cannot name them or set their stack, niceness or affinity.

#include "base/os/os.hpp"

#include <thread>
#include <utility>

namespace millrace::detail::os {

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const inherited_attributes* /*attributes*/) {
  return thread_handle([&] { return std::thread(std::move(body)); });
}

std::size_t usable_cpus() { return std::thread::hardware_concurrency(); }

stack_space own_stack() noexcept { return {}; }

}  // namespace millrace::detail::os
