#pragma once

#include "core/task/uncaught.hpp"
#include "core/timers/timer_thread.hpp"

#include <millrace/observer.hpp>

#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace millrace::detail {

/// Calls a pool's observers and `on_uncaught`, and lets nothing that they throw escape. Immutable. Never
/// called with a pool lock held.
class pool_reports {
 public:
  pool_reports(std::string pool_name, std::vector<std::shared_ptr<observer>> observers,
               std::function<void(std::exception_ptr)> on_uncaught) noexcept
      : pool_name_(std::move(pool_name)),
        observers_(std::move(observers)),
        on_uncaught_(std::move(on_uncaught)) {}

  void uncaught(const std::exception_ptr& error, const task_identity& source = {}) const noexcept;

  /// Runs user code that has no caller to throw to. Returns false if it threw.
  bool guard(std::invocable auto&& action) const noexcept {
    try {
      action();
      return true;
    } catch (...) {
      uncaught(caught_exception());
      return false;
    }
  }

  template <class Hook, class... Args>
  void notify(Hook hook, const Args&... args) const noexcept {
    for (const auto& listener : observers_) {
      timer_thread::expect_user_code();
      guard([&] { (*listener.*hook)(args...); });
    }
  }

  [[nodiscard]] bool observed() const noexcept { return !observers_.empty(); }

 private:
  std::string pool_name_;
  std::vector<std::shared_ptr<observer>> observers_;
  std::function<void(std::exception_ptr)> on_uncaught_;
};

}  // namespace millrace::detail
