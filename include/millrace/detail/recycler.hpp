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
/// Around fork(), so that the child finds no lock held by a thread that it lacks.
void lock_cell_depots() noexcept;
void unlock_cell_depots() noexcept;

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
    return static_cast<T*>(allocate_cell(cell_size));
  }
  void deallocate(T* cell, std::size_t count) noexcept {
    if (!fits(count)) return std::allocator<T>().deallocate(cell, count);
    free_cell(static_cast<void*>(cell), cell_size);
  }

  bool operator==(const cell_allocator&) const = default;

 private:
  static constexpr std::size_t cell_size = sizeof(T);

  static constexpr bool fits(std::size_t count) noexcept {
    return count == 1 && alignof(T) <= alignof(std::max_align_t);
  }
};

}  // namespace millrace::detail
