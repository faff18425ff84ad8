// The OS layer on the standard library alone, which cannot name threads or set their stack, niceness or
// affinity.

#include "os/os.hpp"

#include <array>
#include <new>
#include <thread>
#include <utility>

namespace millrace::detail::os {
namespace {

struct waiting_place {
  mutex guard;
  condition changed;
};

/// Words share these by address. Never destroyed, since a static pool may outlive other statics.
waiting_place& place_for(const void* word) noexcept {
  using table = std::array<waiting_place, 61>;
  alignas(table) static std::array<std::byte, sizeof(table)> storage;
  static table& places = *::new (storage.data()) table;
  return places[reinterpret_cast<std::uintptr_t>(word) % places.size()];
}

constexpr std::align_val_t page_alignment{4096};

}  // namespace

void wait_on(atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
  waiting_place& place = place_for(&word);
  std::unique_lock lock(place.guard);
  if (word.load() == expected) wait(place.changed, lock, deadline);
}

void wake(const void* word) noexcept {
  waiting_place& place = place_for(word);
  // Passing through the lock shuts out a waiter that has read the word and not yet begun to wait.
  place.guard.lock();
  place.guard.unlock();
  place.changed.notify_all();
}

void sharpen_timers() noexcept {}

void* map_pages(std::size_t size) { return ::operator new(size, page_alignment); }

void unmap_pages(void* pages, std::size_t /*size*/) noexcept { ::operator delete(pages, page_alignment); }

std::shared_ptr<const thread_heritage> capture_heritage() { return nullptr; }

thread_handle start_thread(const std::string& /*name*/, task body, const native_thread_options& /*options*/,
                           const thread_heritage* /*heritage*/) {
  return thread_handle([&] { return std::thread(std::move(body)); });
}

std::size_t usable_cpus() { return std::thread::hardware_concurrency(); }

}  // namespace millrace::detail::os
