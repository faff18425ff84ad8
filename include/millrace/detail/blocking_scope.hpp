#pragma once

namespace millrace::detail {

class task_owner;

enum class blocked_in : bool {
  user_code,
  library  ///< Counts only under `growth::adaptive`.
};

/// While it lasts, the calling worker does not count toward `core_threads`. Does nothing on another thread.
/// It takes the pool's lock and may call the thread factory, so make it with no lock held.
class blocking_scope {
 public:
  explicit blocking_scope(blocked_in where) noexcept;
  blocking_scope(const blocking_scope&) = delete;
  blocking_scope& operator=(const blocking_scope&) = delete;
  ~blocking_scope();

 private:
  task_owner* pool_;  // Null unless this scope made the mark.
};

}  // namespace millrace::detail
