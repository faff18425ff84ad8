#pragma once

// Every call into the operating system. The linux_ and portable_ files each implement it.

#include <millrace/detail/sync.hpp>
#include <millrace/duration.hpp>
#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace millrace::detail::os {

// Time and waiting.

time_point now() noexcept;
void yield() noexcept;
/// Sleeps for some tens of microseconds.
void nap() noexcept;

/// Blocks while `word` is `expected`, at most until `deadline`. May return early.
void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept;
/// Wakes a thread in wait_on(). The word may have been destroyed, so this must not touch it.
void wake(const void* word) noexcept;

/// May return early.
void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline);

/// Asks for this thread's timed waits to end on time.
void sharpen_timers() noexcept;

// Memory that goes back to the system when freed.

void* map_pages(std::size_t size);
void unmap_pages(void* pages, std::size_t size) noexcept;

// Threads.

/// Processors are numbered below this.
inline constexpr int cpu_limit = 8192;

/// What a new thread would inherit from this one.
struct thread_heritage;
std::shared_ptr<const thread_heritage> capture_heritage();

/// `heritage` may be null. Throws `std::system_error`.
thread_handle start_thread(const std::string& name, task body, const native_thread_options& options,
                           const thread_heritage* heritage);

std::size_t usable_cpus();

}  // namespace millrace::detail::os
