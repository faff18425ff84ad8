#pragma once

#include "base/parker.hpp"

#include <functional>
#include <string>

namespace millrace::detail {

/// A thread that sleeps by the system's wall clock, so that it wakes correctly after a jump or a suspend. The
/// pool's other threads cannot, since they also wait on the steady clock. Started on first need. Thread-safe.
class wall_thread {
 public:
  /// Does nothing if it has been started or closed. The thread calls `look` each time that it wakes, and
  /// sleeps until the time returned. `look` must not throw or call close(). Throws `std::system_error`.
  void start(const std::string& pool_name, const os::inherited_attributes* attributes,
             std::function<wall_time()> look);
  [[nodiscard]] parker& sleeper() noexcept { return sleeper_; }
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
