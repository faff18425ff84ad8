#pragma once

#include "sync/thread_status.hpp"
#include "tasks/linked_list.hpp"

#include <millrace/detail/spin_lock.hpp>

namespace millrace::detail {

/// The right to run in a pool of one that has spares. A spare takes it before a job, and any thread after a
/// wait. They give it up after the job, and before a wait that has no time limit. Thread-safe, and fair.
class baton {
 public:
  /// Does nothing if this thread, which is a worker or a spare, has it.
  void take() noexcept;

  /// Whichever the thread has, if any.
  static void give_up(thread_status& own) noexcept {
    if (own.held != nullptr) [[unlikely]]
      own.held->pass_on(own);
  }

 private:
  class next_in_line;

  void pass_on(thread_status& own) noexcept;

  spin_lock guard_;  // Guards all below.
  bool taken_ = false;
  linked_list<next_in_line> line_;
};

}  // namespace millrace::detail
