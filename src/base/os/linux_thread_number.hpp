#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

namespace millrace::detail::os {

/// gettid(), which glibc has only from 2.30.
inline pid_t own_thread_number() noexcept { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace millrace::detail::os
