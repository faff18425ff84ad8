#include "base/os/linux_thread_number.hpp"
#include "base/os/os.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <string_view>

namespace millrace::detail::os {

thread_id own_thread() noexcept {
  clockid_t clock{};
  if (pthread_getcpuclockid(pthread_self(), &clock) != 0) return {};
  return {own_thread_number(), clock};
}

std::optional<std::chrono::nanoseconds> cpu_time(thread_id thread) noexcept {
  timespec used{};
  if (thread == thread_id{} || clock_gettime(thread.clock, &used) != 0) return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// The run-queue delay in `schedstat` would not do: it grows only once the thread has a processor again.
std::optional<bool> is_blocked(thread_id thread) noexcept {
  std::array<char, 64> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", thread.number));
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  const ssize_t length = read(file, text.data(), text.size());
  close(file);

  // "number (name) state ...", where the name has at most 15 bytes of any kind.
  const std::string_view line(text.data(), length > 0 ? static_cast<std::size_t>(length) : 0);
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string_view::npos || name_end + 2 >= line.size()) return std::nullopt;
  return line[name_end + 2] != 'R';
}

std::optional<std::uint64_t> times_blocked() noexcept {
  rusage usage{};
  // A system that does not count them says zero.
  if (getrusage(RUSAGE_SELF, &usage) != 0 || usage.ru_nvcsw == 0) return std::nullopt;
  return static_cast<std::uint64_t>(usage.ru_nvcsw);
}

}  // namespace millrace::detail::os
