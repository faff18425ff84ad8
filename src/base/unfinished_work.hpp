#pragma once

#include <millrace/detail/sync.hpp>

namespace millrace::detail {

/// Work that a thread has interrupted to call user code, and on which a wait in that code may depend.
class unfinished_work {
 public:
  /// The calling thread's innermost unfinished work, or null.
  static unfinished_work*& own() noexcept { return per_thread<unfinished_work*>(); }

  /// Called before such a wait blocks.
  virtual void finish() noexcept = 0;

 protected:
  ~unfinished_work() = default;
};

}  // namespace millrace::detail
