#pragma once

#include "sync/parker.hpp"

#include <millrace/threads.hpp>

#include <functional>
#include <string>

namespace millrace::detail {

/// Sleeps by the system's wall clock, so that the system wakes it after a jump or a suspend. No other thread
/// of a pool can, since each also waits for times on the steady clock. Started on first need. Thread-safe.
class wall_thread {
 public:
  /// Does nothing if it has been started or closed. The thread calls `look` each time that it wakes, and
  /// sleeps until the time returned. `look` must not throw or call close(). Throws `std::system_error`.
  void start(const std::string& pool_name, const os::inherited_attributes* attributes,
             std::function<wall_time()> look);
  void wake() noexcept { sleeper_.unpark(); }
  /// Joins the thread.
  void close() noexcept;

 private:
  [[nodiscard]] bool closed() noexcept;

  parker sleeper_;
  mutex guard_;  // Guards all below.
  thread_handle thread_;
  bool closed_ = false;
};

}  // namespace millrace::detail
