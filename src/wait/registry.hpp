#pragma once

#include "wait/blocked_wait.hpp"

#include <concepts>
#include <mutex>

namespace millrace::detail {

/// The waits in which the process's pools and tasks are blocked. Thread-safe. Its lock comes after a clock's
/// and before a pool's.
///
/// It has no thread. A thread that blocks reviews the waits of its own pool, and what they lead to. Any other
/// change goes to the `review_alarm`, whose keeper reviews them all.
class wait_registry {
 public:
  /// Makes each change in the waits count among a pool's changes().
  struct observer {
    pool_core& pool;
    list_hook link{};
  };

  /// While it lives, this thread may take surveys and own tasks that are not its own. Keep it short, since
  /// the destructor of any pool waits for it.
  class visit {
   public:
    visit() noexcept;
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit();

    /// Calls `reader` under the lock.
    auto read(std::invocable<blocked_waits&> auto reader) const {
      return registry_.read([&] { return reader(registry_.waits_); });
    }

   private:
    wait_registry& registry_ = of_process();
  };

  static wait_registry& of_process() noexcept { return process_wide<wait_registry>(); }

  /// Blocks until the subject can go on, `wait` has a ruling, or `real_time` has come.
  void block(blocked_wait& wait, time_point real_time) noexcept;

  /// Reviews the waits of one pool. Called by a spare that has become idle.
  void review_pool(pool_core& pool) noexcept;
  /// Waits for other threads' reviews and visits, which may hold task results of a pool that is being
  /// destroyed.
  void wait_for_surveys() noexcept;

  // These register a wait that has no subject.
  void enter(blocked_wait& wait) noexcept;
  void leave(blocked_wait& wait) noexcept;

  /// Calls `reader` under the lock, so that no `thread_status` changes its wait meanwhile.
  auto read(std::invocable auto reader) {
    const std::lock_guard lock(guard_);
    return reader();
  }
  /// Call inside read(). Whether the waits will stay as they are unless something else happens.
  [[nodiscard]] bool is_settled() const noexcept;

  void add(observer& added) noexcept;
  void remove(observer& removed) noexcept;

 private:
  void begin_survey() noexcept;
  void end_survey() noexcept;
  void link(blocked_wait& wait) noexcept;
  void unlink(blocked_wait& wait, std::unique_lock<mutex>& lock) noexcept;
  void choose_keeper() noexcept;
  /// Reviews the waits of `pool`, or every wait if it is null. `own` is this thread's wait, or null.
  void review_waits(pool_core* pool, blocked_wait* own, std::unique_lock<mutex>& lock) noexcept;
  void review_or_request(pool_core* pool, blocked_wait* own, std::unique_lock<mutex>& lock) noexcept;
  void tell_observers() const noexcept;

  atomic<std::size_t> surveys_{0};           // Surveys that have yet to be destroyed.
  atomic<std::size_t> awaiting_surveys_{0};  // No visit begins meanwhile, or a run of them might never end.
  mutex guard_;                              // Guards all below.
  blocked_waits waits_;                      // The waits that have needs, oldest first.
  const blocked_wait* keeper_ = nullptr;
  std::size_t reviews_acting_ = 0;
  intrusive_list<observer, &observer::link> observers_;
};

}  // namespace millrace::detail
