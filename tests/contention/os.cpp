// The OS layer on the machine that counts cache misses.

#include "base/os/os.hpp"

#include "contention/machine.hpp"

#include <chrono>
#include <memory>
#include <new>
#include <utility>

namespace millrace::detail::os {
namespace {

struct fiber_handle {
  void join() const noexcept { contention::join_thread(index); }
  void detach() const noexcept {}

  std::size_t index;
};

}  // namespace

time_point now() noexcept {
  contention::spend(std::chrono::nanoseconds(20));
  return contention::now();
}

bool may_have_come(time_point /*time*/) noexcept { return true; }

wall_time wall_now() noexcept {
  return wall_time(std::chrono::duration_cast<wall_time::duration>(now().time_since_epoch()));
}

void yield() noexcept { contention::spend(std::chrono::microseconds(1)); }

void nap() noexcept { contention::spend(std::chrono::microseconds(50)); }

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  if (word.load() == expected) contention::block(&word, deadline);
}

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, wall_time deadline) noexcept {
  wait_on(word, expected, deadline == wall_time::max() ? never : time_point(deadline.time_since_epoch()));
}

void wake(const void* word) noexcept { contention::wake(word, 1); }

void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline) {
  lock.unlock();  // No other thread runs between its write and the next line.
  contention::block(&changed, deadline);
  lock.lock();
}

unsigned long exchange_timer_slack(unsigned long /*slack*/) noexcept { return 0; }

void* map_pages(std::size_t size) { return ::operator new(size); }

void unmap_pages(void* pages, std::size_t /*size*/) noexcept { ::operator delete(pages); }

std::shared_ptr<const inherited_attributes> capture_attributes() { return nullptr; }

std::shared_ptr<const inherited_attributes> process_attributes() { return nullptr; }

std::shared_ptr<const inherited_attributes> capture_for_adoption() { return nullptr; }

void adopt(const inherited_attributes* /*attributes*/) noexcept {}

bool is_lowered(const inherited_attributes* /*attributes*/) noexcept { return false; }

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const inherited_attributes* /*attributes*/) {
  const auto shared = std::make_shared<task>(std::move(body));
  return thread_handle([&] { return fiber_handle{contention::start_thread([shared] { (*shared)(); })}; });
}

bool is_demoted() noexcept { return false; }

std::size_t usable_cpus() { return contention::most_threads; }

stack_space own_stack() noexcept { return {}; }

bool is_on_own_stack(const void* /*object*/) noexcept { return true; }

thread_id own_thread() noexcept { return {}; }

std::optional<std::chrono::nanoseconds> cpu_time(thread_id /*thread*/) noexcept { return std::nullopt; }

std::optional<bool> is_blocked(thread_id /*thread*/) noexcept { return std::nullopt; }

std::optional<std::uint64_t> times_blocked() noexcept { return std::nullopt; }

void around_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

bool inside_exit() noexcept { return false; }

void call_as_outermost(void (*function)(void*), void* argument) { function(argument); }

}  // namespace millrace::detail::os
