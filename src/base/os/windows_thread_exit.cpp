// GCC frees thread-locals in the destructor of a pthread key, which it makes when the first of them is used.
// Keys are destroyed in the order of their making, so this one is made before any other static is.

#include "base/os/thread_exit.hpp"

#ifdef __MINGW32__

#include <pthread.h>

namespace millrace::detail::os {
namespace {

pthread_key_t exit_key;
bool has_exit_key = false;

void make_exit_calls(void* first) {
  for (auto* call = static_cast<exit_call*>(first); call != nullptr; call = call->next) call->function();
}

[[gnu::constructor(101)]] void make_exit_key() {
  has_exit_key = pthread_key_create(&exit_key, make_exit_calls) == 0;
}

// The library may be unloaded before the threads end.
[[gnu::destructor(101)]] void delete_exit_key() {
  if (has_exit_key) pthread_key_delete(exit_key);
  has_exit_key = false;
}

}  // namespace

void call_before_thread_locals_are_freed(exit_call& call) noexcept {
  if (!has_exit_key) return;
  call.next = static_cast<exit_call*>(pthread_getspecific(exit_key));
  pthread_setspecific(exit_key, &call);
}

}  // namespace millrace::detail::os

#endif
