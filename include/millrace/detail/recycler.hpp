#pragma once

#include <cstddef>
#include <new>

namespace millrace::detail {

/// Small blocks that one thread allocates and another frees, kept for reuse up to a fixed amount.
void* allocate_cell(std::size_t size);
void free_cell(void* cell, std::size_t size) noexcept;

/// A base for objects that are made once per task.
struct recycled {
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): its partner is the sized form.
  static void* operator new(std::size_t size) { return allocate_cell(size); }
  static void operator delete(void* cell, std::size_t size) noexcept { free_cell(cell, size); }

  static void* operator new(std::size_t size, std::align_val_t align) { return ::operator new(size, align); }
  static void operator delete(void* cell, std::align_val_t align) noexcept { ::operator delete(cell, align); }
};

}  // namespace millrace::detail
