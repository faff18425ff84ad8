// The OS layer on the simulated machine.

#include "os/os.hpp"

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

void yield() noexcept { simulation::yield(); }

void nap() noexcept { simulation::nap(); }

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  simulation::step();
  if (word.latest() == expected) simulation::block(&word, deadline);
}

void wake(const void* word) noexcept { simulation::wake_one(word); }

void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline) {
  lock.unlock();  // No other thread runs between this and the next line.
  simulation::block(&changed, deadline);
  lock.lock();
}

void sharpen_timers() noexcept {}

void* map_pages(std::size_t size) { return ::operator new(size); }

void unmap_pages(void* pages, std::size_t /*size*/) noexcept { ::operator delete(pages); }

std::shared_ptr<const thread_heritage> capture_heritage() { return nullptr; }

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const thread_heritage* /*heritage*/) {
  return thread_handle(
      [&] { return simulated_thread{simulation::start_thread(run_body, new task(std::move(body)))}; });
}

std::size_t usable_cpus() { return 2; }

}  // namespace millrace::detail::os
