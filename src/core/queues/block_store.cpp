#include "core/queues/block_store.hpp"

#include "base/os/os.hpp"

#include <mutex>

namespace millrace::detail {
namespace {

constexpr std::size_t header_size = 64;
constexpr std::size_t small_slots = controlled ? 2 : 63;
constexpr std::size_t large_slots = 4095;
constexpr std::size_t long_backlog = 2048;
constexpr std::size_t most_small_spares = (long_backlog / small_slots) + 4;
constexpr std::size_t most_large_spares = 64;
constexpr std::align_val_t alignment{64};

constexpr std::size_t bytes_for(std::size_t slots) noexcept { return header_size + (slots * sizeof(slot)); }

block* make_block(bool large) {
  static_assert(sizeof(block) <= header_size);
  const std::size_t slots = large ? large_slots : small_slots;
  void* memory = large ? os::map_pages(bytes_for(slots)) : ::operator new(bytes_for(slots), alignment);
  auto* first = reinterpret_cast<slot*>(static_cast<std::byte*>(memory) + header_size);
  std::uninitialized_default_construct_n(first, slots);
  return ::new (memory) block{.begin = first, .end = first + slots, .large = large};
}

void free_blocks(block* chain) noexcept {
  while (chain != nullptr) {
    block* spent = std::exchange(chain, chain->next);
    std::destroy(spent->begin, spent->end);
    if (spent->large) {
      os::unmap_pages(spent, bytes_for(large_slots));
    } else {
      ::operator delete(spent, alignment);
    }
  }
}

}  // namespace

block_store::~block_store() {
  free_blocks(small_.first);
  free_blocks(large_.first);
}

block* block_store::take_spare(std::size_t backlog) noexcept {
  const std::lock_guard lock(guard_);
  spares& kept = backlog >= long_backlog ? large_ : small_;
  block* spare = kept.first;
  if (spare == nullptr) return nullptr;
  kept.first = std::exchange(spare->next, nullptr);
  --kept.count;
  return spare;
}

block* block_store::make(std::size_t backlog) { return make_block(backlog >= long_backlog); }

void block_store::give(block* chain) noexcept {
  while (chain != nullptr) {
    block* spent = chain;
    chain = std::exchange(spent->next, nullptr);
    {
      const std::lock_guard lock(guard_);
      spares& kept = spent->large ? large_ : small_;
      if (kept.count < (spent->large ? most_large_spares : most_small_spares)) {
        spent->next = std::exchange(kept.first, spent);
        ++kept.count;
        continue;
      }
    }
    free_blocks(spent);
  }
}

void block_store::trim() noexcept {
  spares unwanted;
  {
    const std::lock_guard lock(guard_);
    std::swap(unwanted, large_);
  }
  free_blocks(unwanted.first);
}

}  // namespace millrace::detail
