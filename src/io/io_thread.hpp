#pragma once

#include "base/parker.hpp"

#include <mutex>
#include <string>
#include <utility>

namespace millrace::detail {

/// The I/O thread, which waits in the reactor whenever the workers do not keep polling. It is separate from
/// the timer thread, because completions that need no worker run on it and must not delay timers.
/// Thread-safe.
class io_thread_handle {
 public:
  explicit io_thread_handle(interruptible& reactor) noexcept : sleeper_(&reactor) {}

  /// Does nothing if started or closed. `body` must return once closed(). Throws `std::system_error`.
  void start(const std::string& name, const os::inherited_attributes* attributes, task body) {
    const std::lock_guard lock(guard_);
    if (!thread_ && !closed()) thread_ = os::start_thread(name, std::move(body), {}, attributes);
  }

  /// The I/O thread calls this first.
  void enter() noexcept { per_thread<const io_thread_handle*>() = this; }
  [[nodiscard]] bool on_own_thread() const noexcept { return per_thread<const io_thread_handle*>() == this; }

  [[nodiscard]] parker& sleeper() noexcept { return sleeper_; }
  [[nodiscard]] bool closed() const noexcept { return closed_.load(); }

  /// Joins the thread or, on that thread, detaches it.
  void close() noexcept {
    std::unique_lock lock(guard_);
    closed_.store(true);
    thread_handle thread = std::move(thread_);
    lock.unlock();
    if (!thread) return;
    sleeper_.unpark();
    on_own_thread() ? thread.detach() : thread.join();
  }

 private:
  parker sleeper_;
  atomic<bool> closed_{false};
  mutex guard_;  // Guards thread_.
  thread_handle thread_;
};

}  // namespace millrace::detail
