#pragma once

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
  /// Keeps a value set. Tasks that were submitted meanwhile keep it for longer.
  class scope {
   public:
    scope(scope&&) noexcept = default;
    scope& operator=(scope&&) = delete;
    ~scope() {
      if (store_) store_->remove(added_);
    }

   private:
    friend task_local;
    explicit scope(detail::local_value value)
        : store_(detail::current_local_store()), added_(store_->add(std::move(value))) {}

    std::shared_ptr<detail::local_store> store_;
    detail::local_store::position added_;
  };

  constexpr task_local() noexcept = default;
  task_local(const task_local&) = delete;
  task_local& operator=(const task_local&) = delete;
  ~task_local() = default;

  /// Null if not set. The value lasts until its scope ends or, if it was inherited, until the task does.
  [[nodiscard]] const T* get() const noexcept { return static_cast<const T*>(detail::find_local(this)); }

  /// Hides any earlier value until the scope ends.
  [[nodiscard]] scope set(T value) const {
    return scope({this, std::make_shared<const T>(std::move(value))});
  }
};

}  // namespace millrace
