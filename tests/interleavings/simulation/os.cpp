// The OS layer on the simulated machine.

#include "base/os/os.hpp"

#include "interleavings/simulation/machine.hpp"

#include <memory>
#include <new>
#include <utility>

namespace millrace::detail::os {
namespace {

struct simulated_thread {
  void join() const noexcept { simulation::join_thread(index); }
  void detach() const noexcept {}

  std::size_t index;
};

void run_body(void* body) { (*std::unique_ptr<task>(static_cast<task*>(body)))(); }

}  // namespace

time_point now() noexcept { return simulation::now(); }

bool may_have_come(time_point /*time*/) noexcept { return true; }

wall_time wall_now() noexcept { return simulation::wall_now(); }

void yield() noexcept { simulation::yield(); }

void nap() noexcept { simulation::nap(); }

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  simulation::step();
  if (word.latest() == expected) simulation::block(&word, deadline);
}

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, wall_time deadline) noexcept {
  simulation::step();
  if (word.latest() == expected) simulation::block(&word, deadline);
}

void wake(const void* word) noexcept { simulation::wake_one(word); }

void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline) {
  lock.unlock();  // No other thread runs between this and the next line.
  simulation::block(&changed, deadline);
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

thread_handle start_thread(const std::string& name, task body, const native_thread_options& /*options*/,
                           const inherited_attributes* /*attributes*/) {
  if (simulation::without_fallback_poller && name.ends_with("-io")) body = [] {};
  return thread_handle(
      [&] { return simulated_thread{simulation::start_thread(run_body, new task(std::move(body)))}; });
}

bool is_demoted() noexcept { return false; }

std::size_t usable_cpus() { return 2; }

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
