#pragma once

#include "os/os.hpp"
#include "sync/parker.hpp"

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <mutex>
#include <string>
#include <utility>

namespace millrace::detail {

/// The thread that polls when no worker can. It is not the deadline thread, because a completion that needs
/// no worker runs on it, and must not hold up deadlines. Thread-safe.
class fallback_thread {
 public:
  explicit fallback_thread(interruptible& reactor) noexcept : sleeper_(reactor) {}

  /// Unless it runs or is closed. `body` returns once closed(). Throws `std::system_error`.
  void start(const std::string& name, const os::inherited_attributes* attributes, task body) {
    const std::lock_guard lock(guard_);
    if (!thread_ && !closed()) thread_ = os::start_thread(name, std::move(body), {}, attributes);
  }

  /// For the thread itself, which calls this first.
  [[nodiscard]] parker& enter() noexcept {
    per_thread<const fallback_thread*>() = this;
    return sleeper_;
  }
  [[nodiscard]] bool on_own_thread() const noexcept { return per_thread<const fallback_thread*>() == this; }

  void wake() noexcept { sleeper_.unpark(); }
  [[nodiscard]] bool closed() const noexcept { return closed_.load(); }

  /// Joins the thread or, on that thread, detaches it.
  void close() noexcept {
    std::unique_lock lock(guard_);
    closed_.store(true);
    thread_handle thread = std::move(thread_);
    lock.unlock();
    if (!thread) return;
    wake();
    on_own_thread() ? thread.detach() : thread.join();
  }

 private:
  parker sleeper_;
  atomic<bool> closed_{false};
  mutex guard_;  // Guards thread_.
  thread_handle thread_;
};

}  // namespace millrace::detail
