// A thread's scheduling policy, by system calls: musl's functions for it always fail with ENOSYS.
// Thread 0 is the calling one.

#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

namespace millrace::detail::os {

/// Returns -1 if the thread has ended.
inline int policy_of(pid_t thread) noexcept {
  return static_cast<int>(syscall(SYS_sched_getscheduler, thread));
}

inline sched_param priority_of(pid_t thread) noexcept {
  sched_param priority{};
  syscall(SYS_sched_getparam, thread, &priority);
  return priority;
}

/// Returns false if the system refuses.
inline bool set_own_policy(int policy, const sched_param& priority) noexcept {
  return syscall(SYS_sched_setscheduler, 0, policy, &priority) == 0;
}

}  // namespace millrace::detail::os
