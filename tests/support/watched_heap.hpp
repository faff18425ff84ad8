#pragma once

#include <cstddef>

/// The program's `operator new`, replaced by one that counts and can fail.
namespace millrace::test::heap {

/// By all threads, since the program began.
std::size_t allocations() noexcept;

/// Blocks that have not been freed.
std::ptrdiff_t live_blocks() noexcept;

/// While it lives, this thread's allocations throw `std::bad_alloc` once `allowed` have succeeded.
class shortage {
 public:
  explicit shortage(std::size_t allowed) noexcept;
  shortage(const shortage&) = delete;
  shortage& operator=(const shortage&) = delete;
  ~shortage();
};

}  // namespace millrace::test::heap
