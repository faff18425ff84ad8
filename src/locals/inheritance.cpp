#include "locals/inheritance.hpp"

#include "core/pool/preparing.hpp"

#include <millrace/detail/local_values.hpp>

#include <mutex>
#include <utility>

namespace millrace::detail {

namespace {

class inherited_locals final : public task_hook_of<inherited_locals> {
 public:
  local_values values;

 private:
  bool call_in_scope(inline_call action, bool is_holder) noexcept override {
    const locals_frame frame(is_holder ? values : values_if_still_there());
    action();
    return true;
  }
  [[nodiscard]] bool has_user_objects() const noexcept override { return values != nullptr; }
  void destroy_user_objects() noexcept override {
    local_values ended;  // Destroyed outside the lock.
    const std::lock_guard lock(guard_);
    ended.swap(values);
  }

  local_values values_if_still_there() noexcept {
    const std::lock_guard lock(guard_);
    return values;
  }

  spin_lock guard_;  // Orders the end of `values` with readers other than the task's holder.
};

}  // namespace

void inherit_locals(task& work) {
  // A task that a pool handed back may be cancelled at any moment, so it keeps its first submitter's values.
  // A periodic task outlives the request that happens to start it.
  const task_record* record = task_access::record(work);
  if (record != nullptr && (record->handed_back() || record->is_repeating)) return;

  local_values values = current_locals();
  if (values) ensure_hook<inherited_locals>(ensure_record(work)).values = std::move(values);
}

void locals_inheritance::prepare(task& work) {
  if (inheritable_scopes() != 0) inherit_locals(work);
}

}  // namespace millrace::detail
