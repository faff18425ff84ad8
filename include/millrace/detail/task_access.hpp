#pragma once

#include <millrace/task.hpp>

#include <cstring>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>

namespace millrace::detail {

/// The library's view of a task.
struct task_access {
  static task_record* record(const task& work) noexcept {
    return pointer_in<task_record>(work, record_operations);
  }

  /// The function of `work` if it is an `F`, which must be too large to be stored inline.
  template <class F>
    requires(sizeof(F) > task::inline_size)
  static const F* boxed_function(task& work) noexcept {
    if (work.operations_ != &boxed_operations<F>) return nullptr;
    return &stored<boxed<F>*>(work.storage_.data())->function;
  }

  /// Takes over one reference to `record`.
  static task adopt(task_record& record, std::source_location origin) noexcept {
    task work;
    work.origin_ = origin;
    work.operations_ = &record_operations;
    ::new (work.storage_.data()) task_record*(&record);
    return work;
  }

  /// A task whose storage holds `payload`, which `operations` run and destroy.
  template <class Payload>
    requires std::is_trivially_copyable_v<Payload> && (sizeof(Payload) <= task::inline_size)
  static task make(const task_operations& operations, const Payload& payload) noexcept {
    task work;
    work.operations_ = &operations;
    ::new (work.storage_.data()) Payload(payload);
    return work;
  }

  /// The payload of a task from make(), which is a pointer, or null if it has other operations.
  template <class T>
  static T* pointer_in(const task& work, const task_operations& operations) noexcept {
    if (work.operations_ != &operations) return nullptr;
    return *std::launder(reinterpret_cast<T* const*>(work.storage_.data()));
  }

  /// Empties `work` without dropping its record, whose reference passes to the caller.
  static void disown(task& work) noexcept { work.operations_ = nullptr; }

  static bool runs_after_stop(const task& work) noexcept { return work && work.operations_->runs_after_stop; }

  /// The task that a handler will resume, or null.
  static record_ptr step_of(const task& handler) noexcept {
    const auto find = handler.operations_->step_of;
    return find != nullptr ? find(handler.storage_.data()) : nullptr;
  }

  static void invoke(task& work) { work.operations_->invoke(work.storage_.data()); }
  static void reset(task& work) noexcept { work.reset(); }
  static void set_origin(task& work, std::source_location origin) noexcept { work.origin_ = origin; }

  // A pool that measures waiting keeps the time of submission in the last bytes of the storage.
  static constexpr std::size_t stamp_offset = task::inline_size - sizeof(time_point);
  // One that identifies its tasks keeps the ids of a task that has no record just before that.
  static constexpr std::size_t ids_offset = stamp_offset - sizeof(task_ids);

  static bool is_free_from(const task& work, std::size_t offset) noexcept {
    return work.operations_->stored_size <= offset;
  }
  static void set_ids(task& work, task_ids ids) noexcept {
    std::memcpy(&work.storage_[ids_offset], &ids, sizeof ids);
  }
  /// Zeros unless they were set, since storage begins as zeros.
  static task_ids ids(const task& work) noexcept {
    task_ids ids;
    if (work && is_free_from(work, ids_offset)) std::memcpy(&ids, &work.storage_[ids_offset], sizeof ids);
    return ids;
  }
  static void set_stamp(task& work, time_point when) noexcept {
    std::memcpy(&work.storage_[stamp_offset], &when, sizeof when);
  }
  static time_point stamp(const task& work) noexcept {
    time_point when;
    std::memcpy(&when, &work.storage_[stamp_offset], sizeof when);
    return when;
  }
};

template <class F>
concept erased_task = std::same_as<std::decay_t<F>, task>;

template <class F>
task make_task(F&& function, std::source_location origin) {
  if constexpr (erased_task<F>) {
    if (!function) throw_empty_function();
    return std::forward<F>(function);
  } else {
    return task(std::forward<F>(function), origin);
  }
}

/// Gives `outer` the options of the task that it wraps.
void inherit_options(task_record& outer, const task_record* inner);

/// A task whose record keeps a `T`.
template <class T, class F>
task make_recorded_task(F&& function, std::source_location origin) {
  const task_record* inner = nullptr;
  if constexpr (erased_task<F>) {
    if (!function) throw_empty_function();
    inner = task_access::record(function);
  }
  require_target(function);
  task_record* record = new record_for<T, F>(std::in_place, std::forward<F>(function));
  record->origin = origin;
  task work = task_access::adopt(*record, origin);
  if constexpr (erased_task<F>) inherit_options(*record, inner);
  return work;
}

/// Throws `std::invalid_argument` past `key_length_limit`.
void check_length(const char* field, const std::string& text);
void check_options(const task_options& options);

/// Has `work` start with the task-locals of this thread. If any is set, that gives it a record.
void inherit_locals(task& work);

/// For a record that nobody else has yet.
void set_first_options(task_record& record, const braced_task_options& options);
/// Gives `work` a record, if it has none, to keep `options`.
task with_options(task work, task_options&& options);

/// A new task whose record keeps a `T`, and the options.
template <class T, class F>
task make_task_with_options(const braced_task_options& options, F&& function, std::source_location origin) {
  task work = make_recorded_task<T>(std::forward<F>(function), origin);
  set_first_options(*task_access::record(work), options);
  return work;
}

}  // namespace millrace::detail
