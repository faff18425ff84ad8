#pragma once

#include <cstddef>

/// The program's `operator new`, replaced by one that counts, and that can fail on every thread at once.
namespace millrace::stress::heap {

/// Frees the cells that the library keeps for this thread and in common. They would pass for leaks, and would
/// serve the allocations that are meant to fail.
void empty_caches();

/// The blocks in use, after `empty_caches()`.
std::ptrdiff_t live_blocks();

/// After `allowed` more allocations, on any thread, the next `failing` throw `std::bad_alloc`.
void fail_after(std::size_t allowed, std::size_t failing) noexcept;

/// Ends the shortage. True if an allocation failed.
bool recover() noexcept;

}  // namespace millrace::stress::heap
