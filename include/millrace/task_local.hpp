#pragma once

#include <millrace/detail/asio/event_loop.hpp>
#include <millrace/detail/local_values.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace millrace {

/// A variable that follows work from thread to thread: a task starts with the values that its submitter had.
/// Declare it at namespace scope, and `inline` in a header.
///
/// Thread-safe. A value is shared and never copied, so several tasks may be reading it at once.
template <std::move_constructible T>
class task_local {
 public:
  /// Keeps a value set. Tasks that were submitted meanwhile keep it for longer. Not thread-safe.
  class scope {
   public:
    /// Takes over the value. Throws `std::logic_error` where `set()` would, or if it leaves a handler's
    /// stack.
    scope(scope&& other) : held_(other.held_, detail::current_event_loop()) {}  // NOLINT(*-noexcept-move-*)
    scope& operator=(scope&&) = delete;
    ~scope() = default;

   private:
    friend task_local;
    explicit scope(detail::local_value value) : held_(std::move(value), detail::current_event_loop()) {}

    detail::value_scope held_;
  };

  constexpr task_local() noexcept = default;
  task_local(const task_local&) = delete;
  task_local& operator=(const task_local&) = delete;
  ~task_local() = default;

  /// Null if not set. The value lasts until its scope ends or, if it was inherited, until the task does.
  [[nodiscard]] const T* get() const noexcept { return static_cast<const T*>(detail::find_local(this)); }

  /// Hides any earlier value until the scope ends. Throws `std::logic_error` in a coroutine that has no
  /// values of its own, because it is neither a pool's task nor on `with_task_locals`.
  [[nodiscard]] scope set(T value) const {
    return scope({this, std::make_shared<const T>(std::move(value))});
  }
};

}  // namespace millrace
