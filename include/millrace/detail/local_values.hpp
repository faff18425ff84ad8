#pragma once

// The values of task-locals, without their types.

#include <millrace/detail/spin_lock.hpp>

#include <list>
#include <memory>
#include <vector>

namespace millrace::detail {

struct local_value {
  const void* variable;
  std::shared_ptr<const void> value;
};

/// What a task takes from its submitter: one value for each variable that was set. Null if none was.
using local_values = std::shared_ptr<const std::vector<local_value>>;

/// The values of one task, coroutine or thread. Thread-safe, since a coroutine's scope may end on any thread.
class local_store {
 public:
  using position = std::list<local_value>::const_iterator;

  explicit local_store(local_values inherited) noexcept;

  [[nodiscard]] const void* find(const void* variable) noexcept;
  [[nodiscard]] local_values values();

  position add(local_value value);
  /// In any order.
  void remove(position added) noexcept;

 private:
  const local_values inherited_;

  spin_lock guard_;               // Guards all below.
  std::list<local_value> added_;  // Newest first.
  local_values merged_;           // What values() made of the two, until added_ changes.
};

/// The values of one task, which gets a store only if it sets something.
struct task_locals {
  local_values inherited;
  std::shared_ptr<local_store> store;
};

/// Replaces this thread's values while it lives.
class locals_frame {
 public:
  /// For one run of a task.
  explicit locals_frame(local_values inherited) noexcept;
  /// For one step of a coroutine task.
  explicit locals_frame(task_locals& lasting) noexcept;
  /// For one function on `with_task_locals`.
  explicit locals_frame(std::shared_ptr<local_store> store) noexcept;
  locals_frame(const locals_frame&) = delete;
  locals_frame& operator=(const locals_frame&) = delete;
  ~locals_frame();

  [[nodiscard]] const void* find(const void* variable) const noexcept;
  [[nodiscard]] local_values values() const;
  const std::shared_ptr<local_store>& store();

 private:
  task_locals own_;
  task_locals& locals_ = own_;
  locals_frame* outer_;
};

// Of whatever runs on this thread.
const void* find_local(const void* variable) noexcept;
local_values current_locals();
std::shared_ptr<local_store> current_local_store();

}  // namespace millrace::detail
