// Starts each allocation on a cache line, and reuses none during a run. Otherwise the counts would depend on
// where malloc puts things.

#include "contention/machine.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace {

using millrace::contention::line_size;

struct freed_block {
  freed_block* next;
};

freed_block* freed = nullptr;

void* allocate(std::size_t size, std::size_t alignment) {
  void* memory = std::aligned_alloc(alignment, ((size / alignment) + 1) * alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void deallocate(void* memory) noexcept {
  if (memory != nullptr) freed = ::new (memory) freed_block{freed};
  while (freed != nullptr && !millrace::contention::running()) std::free(std::exchange(freed, freed->next));
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, line_size); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, std::max(static_cast<std::size_t>(alignment), line_size));
}

void operator delete(void* memory) noexcept { deallocate(memory); }

void operator delete(void* memory, std::size_t /*size*/) noexcept { deallocate(memory); }

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { deallocate(memory); }

void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  deallocate(memory);
}
