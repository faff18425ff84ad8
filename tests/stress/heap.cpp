#include "stress/heap.hpp"

#include <millrace/detail/recycler.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace millrace::stress::heap {
namespace {

std::atomic<std::ptrdiff_t> live{0};
thread_local std::size_t allocations_here = 0;

std::atomic<bool> short_of_memory{false};
std::atomic<std::size_t> attempts{0}, first_failure{0}, failures{0};

bool must_fail() noexcept {
  if (!short_of_memory) return false;
  const std::size_t attempt = attempts++;
  return attempt >= first_failure && attempt - first_failure < failures;
}

void* try_allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) noexcept {
  void* block = nullptr;
  if (must_fail() || posix_memalign(&block, std::max(alignment, sizeof block), size) != 0) return nullptr;
  ++allocations_here;
  ++live;
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void release(void* block) noexcept {
  if (block != nullptr) --live;
  std::free(block);
}

}  // namespace

void empty_caches() {
  constexpr std::size_t above_any_cell = 1024;
  for (std::size_t size = 8; size < above_any_cell; size += 8) {
    const std::size_t before = allocations_here;
    while (allocations_here == before) ::operator delete(detail::allocate_cell(size));
  }
}

std::ptrdiff_t live_blocks() {
  empty_caches();
  return live;
}

void fail_after(std::size_t allowed, std::size_t failing) noexcept {
  attempts = 0;
  first_failure = allowed;
  failures = failing;
  short_of_memory = true;
}

bool recover() noexcept {
  short_of_memory = false;
  return attempts > first_failure;
}

}  // namespace millrace::stress::heap

namespace heap = millrace::stress::heap;

void* operator new(std::size_t size) { return heap::or_throw(heap::try_allocate(size)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return heap::try_allocate(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return heap::or_throw(heap::try_allocate(size, static_cast<std::size_t>(alignment)));
}
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return heap::try_allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { heap::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  heap::release(block);
}
