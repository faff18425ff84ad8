#include "base/use_slots.hpp"

#include "base/os/os.hpp"
#include "base/os/thread_exit.hpp"

#include <array>
#include <cstdlib>
#include <utility>

namespace millrace::detail {
namespace {

constinit std::array<use_slot, 128> all_use_slots;

struct slot_returner {
  ~slot_returner() {
    if (use_slot* slot = std::exchange(this_slot_owner().slot, nullptr)) slot->taken = false;
  }
};

}  // namespace

use_slot* take_use_slot() noexcept {
  if (controlled || std::exchange(this_slot_owner().has_sought_slot, true)) return nullptr;
  // glibc aborts if it has no memory to register the destructor.
  void* volatile room = std::malloc(4096);
  if (room == nullptr) return nullptr;
  std::free(room);
  os::destroy_at_thread_exit<slot_returner>();
  for (use_slot& slot : all_use_slots) {
    if (!slot.taken && !slot.taken.exchange(true)) return this_slot_owner().slot = &slot;
  }
  return nullptr;
}

void wait_for_use_guards(const void* pool) noexcept {
  for (const use_slot& slot : all_use_slots) {
    if (&slot == this_slot_owner().slot) continue;
    backoff pause;
    while (slot.queueing_in.load(acquire) == pool) pause.wait();
  }
}

}  // namespace millrace::detail
