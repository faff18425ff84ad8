#pragma once

// Every call into the operating system. The linux_ and portable files each implement it, and on Windows
// windows_threads.cpp takes the place of portable_threads.cpp.

#include <millrace/detail/sync.hpp>
#include <millrace/duration.hpp>
#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace millrace::detail::os {

// Time and waiting.

time_point now() noexcept;
/// False only if `time` is still far off. It may be much cheaper than now().
bool may_have_come(time_point time) noexcept;
wall_time wall_now() noexcept;
void yield() noexcept;
/// Sleeps for some tens of microseconds.
void nap() noexcept;

/// Blocks while `word` is `expected`, at most until `deadline`. May return early.
void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept;
/// The same by the wall clock, which it follows through a jump or a suspend.
void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, wall_time deadline) noexcept;
/// Wakes a thread in wait_on(). The word may have been destroyed, so this must not touch it.
void wake(const void* word) noexcept;

/// May return early.
void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline);

/// Sets how late this thread's timed waits may end, in nanoseconds, and returns the old value.
unsigned long exchange_timer_slack(unsigned long slack) noexcept;

// Memory that goes back to the system when freed.

void* map_pages(std::size_t size);
void unmap_pages(void* pages, std::size_t size) noexcept;

// Threads.

/// Processors are numbered below this.
inline constexpr int cpu_limit = 8192;

/// What a new thread would inherit from this one.
struct inherited_attributes;
std::shared_ptr<const inherited_attributes> capture_attributes();
/// For a thread that belongs to no pool: those of the main thread, with the default floating-point
/// environment, and with every signal blocked but those that a thread raises by its own fault.
std::shared_ptr<const inherited_attributes> process_attributes();
/// Only what adopt() uses, which takes less time.
std::shared_ptr<const inherited_attributes> capture_for_adoption();
/// Gives this thread their signal mask and floating-point environment. Does nothing if `attributes` is null.
void adopt(const inherited_attributes* attributes) noexcept;
/// Whether this thread has a lower priority than the one that `attributes` came from or, if that is null,
/// than the main thread. A thread that it starts may be unable to shed that.
bool is_lowered(const inherited_attributes* attributes) noexcept;

/// `attributes` may be null. Throws `std::system_error`.
thread_handle start_thread(const std::string& name, task body, const native_thread_options& options,
                           const inherited_attributes* attributes);

/// Whether start_thread() had to leave this thread with the lower priority of the thread that started it.
bool is_demoted() noexcept;

std::size_t usable_cpus();

struct stack_space {
  std::size_t size = 0, left = 0;
};
/// Zeros if it is unknown, as on a fiber.
stack_space own_stack() noexcept;
/// Whether `object` is a local variable of one of the callers. False on a fiber, where that can be told.
bool is_on_own_stack(const void* object) noexcept;

// What another thread is doing. The answers are empty where the system gives none, or the thread has ended.

/// The default names no thread.
struct alignas(8) thread_id {
  std::int32_t number = 0, clock = 0;

  bool operator==(const thread_id&) const = default;
};
thread_id own_thread() noexcept;

std::optional<std::chrono::nanoseconds> cpu_time(thread_id thread) noexcept;
/// Whether it neither has a processor nor waits for one.
std::optional<bool> is_blocked(thread_id thread) noexcept;
/// How often the threads of this process have blocked. For where is_blocked() has no answer.
std::optional<std::uint64_t> times_blocked() noexcept;

// The process.

/// As pthread_atfork(). Throws `std::bad_alloc`.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());
/// Whether exit() is among this thread's callers. Slow, and false where that cannot be told.
bool inside_exit() noexcept;
/// An exception that escapes from `function` calls std::terminate(), where possible before any unwinding.
void call_as_outermost(void (*function)(void*), void* argument);

}  // namespace millrace::detail::os
