#include "core/pool/thread_context.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {

thread_factory native_threads(native_thread_options options) {
  // Throwing an exception needs more stack than the system's minimum.
  constexpr std::size_t smallest_stack = 65'536;
  if (options.stack_size != 0 && options.stack_size < smallest_stack) {
    throw std::invalid_argument("millrace: stack_size must be 0 or at least 65536, not " +
                                std::to_string(options.stack_size));
  }
  if (options.nice && (*options.nice < -20 || *options.nice > 19)) {
    throw std::invalid_argument("millrace: nice must be from -20 to 19, not " +
                                std::to_string(*options.nice));
  }
  for (const int cpu : options.cpus) {
    if (cpu < 0 || cpu >= detail::os::cpu_limit) {
      throw std::invalid_argument("millrace: cpus holds " + std::to_string(cpu) + ", which is no processor");
    }
  }
  return [options = std::move(options)](const std::string& name, task body) {
    return detail::os::start_thread(name, std::move(body), options, detail::this_thread().spawning_with);
  };
}

std::size_t available_cpus() { return std::max<std::size_t>(detail::os::usable_cpus(), 1); }

}  // namespace millrace
