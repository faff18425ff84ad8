#pragma once

#include "core/gates/permit_set.hpp"
#include "core/task/task_frame.hpp"
#include "core/task/task_hook.hpp"

#include <millrace/detail/braced_options.hpp>

#include <atomic>
#include <concepts>
#include <exception>
#include <memory>
#include <stop_token>
#include <utility>

namespace millrace::detail {

/// What `decorate` made of a task's body.
struct decoration : recycled {
  task wrapper;                      ///< It refers back to the record until the task ends.
  atomic<bool> body_may_run{false};  ///< Until the wrapper calls the body or returns.
  std::exception_ptr body_error;
};

/// What only some tasks need, kept apart so that the common record stays small.
class record_extras : public recycled {
 public:
  record_extras() noexcept {}  // NOLINT(modernize-use-equals-default): `new` would zero it first.
  explicit record_extras(task_options&& given) noexcept : options(std::move(given)) {}
  explicit record_extras(const braced_task_options& given) : options(given.own()) {}
  record_extras(const record_extras&) = delete;
  record_extras& operator=(const record_extras&) = delete;
  ~record_extras() {
    for (const task_hook* hook = first_hook(); hook != nullptr;) delete std::exchange(hook, hook->next);
  }

  /// For the holder of the task. Hooks are called newest first, and last as long as the record.
  template <std::derived_from<task_hook> Hook>
  Hook& add(std::unique_ptr<Hook> hook) noexcept {
    hook->next = first_hook();
    hooks_.store(hook.get(), std::memory_order_release);
    return *hook.release();
  }
  [[nodiscard]] task_hook* first_hook() const noexcept { return hooks_.load(std::memory_order_acquire); }

  std::unique_ptr<permit_set> permits;  ///< Null if no gate applies to the task.
  std::unique_ptr<decoration> decorated;
  time_point queued{};          ///< By the pool's clock.
  std::stop_token linked_stop;  ///< The latest `options.stop` that has been told of the task.
  task_options options;

 private:
  // Atomic because a task that was handed back gains hooks while its future is in use.
  std::atomic<task_hook*> hooks_{nullptr};
};

/// The first hook that is `wanted`, or null.
task_hook* find_hook(const task_record& record, std::predicate<task_hook&> auto wanted) {
  const record_extras* extras = record.extras_if_any();
  task_hook* hook = extras != nullptr ? extras->first_hook() : nullptr;
  while (hook != nullptr && !wanted(*hook)) hook = hook->next;
  return hook;
}

void for_each_hook(const task_record& record, std::invocable<task_hook&> auto visit) {
  find_hook(record, [&visit](task_hook& hook) {
    visit(hook);
    return false;
  });
}

/// Null if the record has none of that type.
template <std::derived_from<task_hook> Hook>
Hook* hook_of(const task_record& record) noexcept {
  return static_cast<Hook*>(find_hook(record, [](const task_hook& hook) { return hook.kind == &Hook::tag; }));
}

/// For a record that has one.
template <std::derived_from<task_hook> Hook>
Hook& known_hook(const task_record& record) noexcept {
  task_hook* hook = record.extras_if_any()->first_hook();
  while (hook->kind != &Hook::tag) hook = hook->next;
  return static_cast<Hook&>(*hook);
}

/// The record's hook of that type, which is made from `arguments` if it has none. For the holder of the task.
template <std::derived_from<task_hook> Hook, class... Arguments>
Hook& ensure_hook(task_record& record, Arguments&&... arguments) {
  if (Hook* found = hook_of<Hook>(record)) return *found;
  return record.extras().add(std::make_unique<Hook>(std::forward<Arguments>(arguments)...));
}

/// Null if the record is, or has no options.
inline const task_options* options_of(const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  return extras != nullptr ? &extras->options : nullptr;
}

inline permit_set* permits_of(const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  return extras != nullptr ? extras->permits.get() : nullptr;
}

/// Null unless the frame's thread is the one that uses the permits of its task.
inline permit_set* permits_in_use(const task_frame& frame) noexcept {
  return frame.role != frame_role::other ? permits_of(frame.record) : nullptr;
}

inline bool has_deadline(const task_options& options) noexcept {
  return options.max_wait || options.timeout || options.deadline;
}

/// Why a task may no longer start, or `none`. Its timers act on the same, but may be a moment behind.
inline drop_reason reason_to_drop(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr) return drop_reason::none;
  drop_reason reason = extras->options.stop.stop_requested() ? drop_reason::cancelled : drop_reason::none;
  for_each_hook(record, [&reason](const task_hook& hook) {
    const drop_reason own = reason != drop_reason::cancelled ? hook.reason_to_drop() : drop_reason::none;
    if (own != drop_reason::none) reason = own;
  });
  return reason;
}

/// Gives `work` a record, unless it has one.
inline task_record& ensure_record(task& work) {
  if (task_access::record(work) == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  return *task_access::record(work);
}

/// The task of a record that has extras, for a container that keeps only records. Takes over one reference.
inline task task_of(task_record& record) noexcept {
  task work = task_access::adopt(record, record.origin);
  task_access::set_stamp(work, record.extras_if_any()->queued);
  return work;
}

/// Shows such a record to `visit`, and leaves it as it is.
void show_as_task(task_record& record, const std::invocable<const task&> auto& visit) {
  struct borrowed_task {
    ~borrowed_task() { task_access::disown(work); }
    task work;
  };
  const borrowed_task shown{task_of(record)};
  visit(shown.work);
}

}  // namespace millrace::detail
