#include "support/watched_heap.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <optional>

namespace millrace::test::heap {
namespace {

std::atomic<std::size_t> allocated{0};
std::atomic<std::ptrdiff_t> live{0};
thread_local std::optional<std::size_t> allowance;

void* allocate(std::size_t size, std::size_t alignment) {
  if (allowance) {
    if (*allowance == 0) throw std::bad_alloc();
    --*allowance;
  }
#ifdef _WIN32
  void* block = _aligned_malloc(std::max(size, alignment), alignment);
#else
  void* block =
      std::aligned_alloc(alignment, (std::max(size, alignment) + alignment - 1) / alignment * alignment);
#endif
  if (block == nullptr) throw std::bad_alloc();
  ++allocated;
  ++live;
  return block;
}

void release(void* block) noexcept {
  if (block != nullptr) --live;
#ifdef _WIN32
  _aligned_free(block);
#else
  std::free(block);
#endif
}

}  // namespace

std::size_t allocations() noexcept { return allocated; }
std::ptrdiff_t live_blocks() noexcept { return live; }

shortage::shortage(std::size_t allowed) noexcept { allowance = allowed; }
shortage::~shortage() { allowance.reset(); }

}  // namespace millrace::test::heap

namespace heap = millrace::test::heap;

void* operator new(std::size_t size) { return heap::allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return heap::allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { heap::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  heap::release(block);
}
