// The part of the OS layer that is about the process, for every system that has the calls.

#include "base/os/os.hpp"

#include <cstdlib>
#include <new>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif
#ifdef __linux__
#include <unwind.h>
#endif

// Where the unwind tables keep a frame's return address.
#if defined(__x86_64__)
#define MILLRACE_RETURN_ADDRESS_COLUMN "16"
#elif defined(__i386__)
#define MILLRACE_RETURN_ADDRESS_COLUMN "8"
#elif defined(__aarch64__)
#define MILLRACE_RETURN_ADDRESS_COLUMN "30"
#endif

namespace millrace::detail::os {

void around_fork([[maybe_unused]] void (*before)(), [[maybe_unused]] void (*in_parent)(),
                 [[maybe_unused]] void (*in_child)()) {
#if defined(__unix__) || defined(__APPLE__)
  if (pthread_atfork(before, in_parent, in_child) != 0) throw std::bad_alloc();
#endif
}

// An atexit() handler would not do: one that a pool registers runs after that pool's destructor.
// musl is built without unwind tables, so there the search ends before it reaches exit().
bool inside_exit() noexcept {
  bool found = false;
#ifdef __linux__
  const auto look = [](_Unwind_Context* frame, void* result) {
    if (_Unwind_GetRegionStart(frame) != reinterpret_cast<std::uintptr_t>(&std::exit)) return _URC_NO_REASON;
    *static_cast<bool*>(result) = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(look, &found);
#endif
  return found;
}

// `noexcept` would not do: the stack is unwound as far as such a function first. A frame that has no return
// address ends the search for a handler, and then nothing is unwound.
[[gnu::noinline]] void call_as_outermost(void (*function)(void*), void* argument) {
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__ELF__) && defined(MILLRACE_RETURN_ADDRESS_COLUMN)
  asm volatile(".cfi_undefined " MILLRACE_RETURN_ADDRESS_COLUMN ::: "memory");
  function(argument);
  asm volatile("" ::: "memory");  // No tail call.
#else
  [&]() noexcept { function(argument); }();
#endif
}

}  // namespace millrace::detail::os
