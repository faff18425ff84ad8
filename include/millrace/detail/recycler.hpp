#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace millrace::detail {

/// Small blocks that one thread allocates and another frees, kept for reuse up to a fixed amount.
void* allocate_cell(std::size_t size);
void free_cell(void* cell, std::size_t size) noexcept;
/// Does now what this thread's first use of a cell would, which takes a little memory.
void open_cell_cache() noexcept;

/// A base for objects that are made once per task.
struct recycled {
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): its partner is the sized form.
  static void* operator new(std::size_t size) { return allocate_cell(size); }
  static void operator delete(void* cell, std::size_t size) noexcept { free_cell(cell, size); }

  static void* operator new(std::size_t size, std::align_val_t align) { return ::operator new(size, align); }
  static void operator delete(void* cell, std::align_val_t align) noexcept { ::operator delete(cell, align); }
};

/// The same cells, as a standard allocator.
template <class T>
struct cell_allocator {
  using value_type = T;

  cell_allocator() = default;
  template <class U>
  constexpr cell_allocator(const cell_allocator<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    if (!fits(count)) return std::allocator<T>().allocate(count);
    return static_cast<T*>(allocate_cell(sizeof(T)));
  }
  void deallocate(T* cell, std::size_t count) noexcept {
    if (!fits(count)) return std::allocator<T>().deallocate(cell, count);
    free_cell(cell, sizeof(T));
  }

  bool operator==(const cell_allocator&) const = default;

 private:
  static constexpr bool fits(std::size_t count) noexcept {
    return count == 1 && alignof(T) <= alignof(std::max_align_t);
  }
};

}  // namespace millrace::detail
