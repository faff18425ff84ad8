#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/detail/result_record.hpp>
#include <millrace/task_options.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <new>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

namespace millrace {
namespace detail {

struct task_access;

struct task_operations {
  void (*invoke)(void* storage);
  void (*destroy)(void* storage) noexcept;  // Null when there is nothing to do.
  std::size_t stored_size;
  bool runs_after_stop = false;  // For a handler that decides for itself what a stopped pool may run.
  record_ptr (*step_of)(const void* storage) noexcept = nullptr;  // For a handler that may resume a task.
};

/// The operations of a task whose storage holds a `task_record*`.
extern const task_operations record_operations;

template <class T>
T& stored(void* storage) noexcept {
  return *std::launder(static_cast<T*>(storage));
}

template <class F>
void destroy_stored(void* storage) noexcept {
  stored<F>(storage).~F();
}

template <class F>
inline constexpr task_operations inline_operations{
    [](void* storage) { static_cast<void>(detail::call(stored<F>(storage))); },
    relocatable_owner<F> ? &destroy_stored<F> : nullptr, sizeof(F)};

template <class F>
struct boxed : recycled {
  template <class G>
  boxed(std::in_place_t /*tag*/, G&& from) : function(std::forward<G>(from)) {}
  F function;
};

template <class F>
inline constexpr task_operations boxed_operations{
    [](void* storage) { static_cast<void>(detail::call(stored<boxed<F>*>(storage)->function)); },
    [](void* storage) noexcept { delete stored<boxed<F>*>(storage); }, sizeof(void*)};

}  // namespace detail

/// One piece of work, with its future and options if it has them. Destroying it unrun fails the future.
///
/// Moving a task runs no user code: a function that cannot be moved as bytes lives in a recycled cell.
/// Not thread-safe.
class task {
 public:
  /// A trivially copyable function of up to this many bytes is stored without allocating.
  static constexpr std::size_t inline_size = 48;

  task() noexcept = default;

  /// Holds `function` until it runs. A null pointer or empty `std::function` throws `std::invalid_argument`.
  template <class F>
    requires(!std::same_as<std::decay_t<F>, task> && task_function<F>)
  task(F&& function, std::source_location origin = std::source_location::current()) : origin_(origin) {
    using stored_type = std::decay_t<F>;
    detail::require_target(function);
    if constexpr (detail::coroutine_function<F>) {
      adopt(*new detail::record_for<void, F>(std::in_place, std::forward<F>(function)));
    } else if constexpr (detail::lazy_function<F>) {
      detail::check_discardable<detail::returned_t<F>>();
    } else if constexpr (fits_inline<stored_type>) {
      ::new (storage_.data()) stored_type(std::forward<F>(function));
      operations_ = &detail::inline_operations<stored_type>;
    } else {
      using box = detail::boxed<stored_type>;
      ::new (storage_.data()) box*(new box(std::in_place, std::forward<F>(function)));
      operations_ = &detail::boxed_operations<stored_type>;
    }
  }

  /// Leaves `other` empty.
  task(task&& other) noexcept
      : storage_(other.storage_),
        operations_(std::exchange(other.operations_, nullptr)),
        origin_(other.origin_) {}

  task& operator=(task&& other) noexcept {
    if (this != &other) {
      reset();
      storage_ = other.storage_;
      operations_ = std::exchange(other.operations_, nullptr);
      origin_ = other.origin_;
    }
    return *this;
  }

  /// If the task has not run, its future or token gets an error.
  ~task() { reset(); }

  /// Runs the task on this thread and leaves it empty. An exception goes to its future or, without one, to
  /// the caller. An empty task throws `std::bad_function_call`.
  void operator()();

  /// False if default-constructed, moved from or already run.
  explicit operator bool() const noexcept { return operations_ != nullptr; }

  /// From its `task_options`, or empty. The text belongs to the task.
  [[nodiscard]] std::string_view name() const noexcept;
  /// Empty if it has none. Whoever runs such a task outside its pool must keep it in order with the key's
  /// others.
  [[nodiscard]] std::string_view key() const noexcept;
  /// From its `task_options`, or 0.
  [[nodiscard]] int priority() const noexcept;
  /// The line that made or submitted it. Its `line()` is 0 if that is unknown.
  [[nodiscard]] std::source_location origin() const noexcept { return origin_; }

  /// True if nothing is left to run: the task is empty, was cancelled, has expired, or was run by a worker
  /// that waited for it.
  [[nodiscard]] bool spent() const noexcept;

 private:
  friend detail::task_access;

  template <class F>
  static constexpr bool fits_inline = (detail::relocatable<F> || detail::relocatable_owner<F>) &&
                                      sizeof(F) <= inline_size && alignof(F) <= alignof(std::max_align_t);

  void adopt(detail::task_record& record) noexcept {
    record.origin = origin_;
    ::new (storage_.data()) detail::task_record*(&record);
    operations_ = &detail::record_operations;
  }

  void reset() noexcept {
    const auto* operations = std::exchange(operations_, nullptr);
    if (operations != nullptr && operations->destroy != nullptr) operations->destroy(storage_.data());
  }

  alignas(std::max_align_t) std::array<std::byte, inline_size> storage_{};
  const detail::task_operations* operations_ = nullptr;
  std::source_location origin_;
};

}  // namespace millrace
