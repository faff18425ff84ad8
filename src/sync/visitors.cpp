#include "sync/visitors.hpp"

#include "os/thread_exit.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <array>
#include <cstdlib>
#include <utility>

namespace millrace::detail {
namespace {

constinit std::array<visitor_slot, 128> visitor_slots;

struct slot_returner {
  ~slot_returner() {
    if (visitor_slot* slot = std::exchange(this_visitor().slot, nullptr)) slot->taken = false;
  }
};

}  // namespace

visitor_slot* take_visitor_slot() noexcept {
  if (controlled || std::exchange(this_visitor().has_sought_slot, true)) return nullptr;
  // glibc aborts if it has no memory to register the destructor.
  void* volatile room = std::malloc(4096);
  if (room == nullptr) return nullptr;
  std::free(room);
  os::destroy_at_thread_exit<slot_returner>();
  for (visitor_slot& slot : visitor_slots) {
    if (!slot.taken && !slot.taken.exchange(true)) return this_visitor().slot = &slot;
  }
  return nullptr;
}

void wait_for_visitors(const void* pool) noexcept {
  for (const visitor_slot& slot : visitor_slots) {
    if (&slot == this_visitor().slot) continue;
    backoff patience;
    while (slot.queueing_in.load(acquire) == pool) patience.wait();
  }
}

}  // namespace millrace::detail
