#pragma once

#include <millrace/queues.hpp>
#ifdef MILLRACE_TEST_LOCKFREE
#include <millrace/lockfree.hpp>
#endif

#include <array>

namespace millrace::stress {

struct named_queue {
  const char* name;
  queue_factory (*make)();
};

inline constexpr std::array every_queue{
    named_queue{"fifo", queues::fifo},
    named_queue{"priority", queues::priority},
    named_queue{"work_stealing", queues::work_stealing},
#ifdef MILLRACE_TEST_LOCKFREE
    named_queue{"lockfree", queues::lockfree},
#endif
};

}  // namespace millrace::stress
