#pragma once

namespace millrace::detail::os {

/// GCC for Windows frees a thread's thread-locals before it runs their destructors, which then see zeros.
#if defined(__MINGW32__) && !defined(__clang__)
inline constexpr bool frees_thread_locals_early = true;
#else
inline constexpr bool frees_thread_locals_early = false;
#endif

/// Only for where frees_thread_locals_early. Lives in a thread-local.
struct exit_call {
  void (*function)() noexcept = nullptr;
  exit_call* next = nullptr;
};
void call_before_thread_locals_are_freed(exit_call& call) noexcept;

/// Destroys a `Closer`, which has no state but may use thread-locals, as this thread ends. Further calls on
/// the thread do nothing.
template <class Closer>
void destroy_at_thread_exit() noexcept {
  if constexpr (frees_thread_locals_early) {
    static constinit thread_local exit_call call;
    if (call.function != nullptr) return;
    call.function = []() noexcept { const Closer closer; };
    call_before_thread_locals_are_freed(call);
  } else {
    static thread_local const Closer closer;
  }
}

}  // namespace millrace::detail::os
