#pragma once

#include "tasks/linked_list.hpp"

#include <millrace/detail/spin_lock.hpp>
#include <millrace/detail/sync.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace millrace::detail {

/// The open groups that a pool's termination waits for, of those that other threads than its own have made.
/// A thread that joins the pool takes its groups out, since it could not destroy them meanwhile. Thread-safe.
class open_groups {
 public:
  struct entry {
    std::uint64_t maker = 0;
    list_link<entry> link;
  };

  void add(entry& group) noexcept {
    group.maker = this_maker();
    const std::lock_guard lock(guard_);
    groups_.push_back(group.link, group);
  }

  /// False if its maker has taken it out.
  bool remove(entry& group) noexcept {
    if (group.maker == 0) return true;
    const std::lock_guard lock(guard_);
    const bool was_here = group.link.linked();
    group.link.unlink();
    return was_here;
  }

  /// Returns how many this thread had made.
  std::size_t remove_own() noexcept {
    std::size_t count = 0;
    const std::lock_guard lock(guard_);
    groups_.for_each([&count](entry& group) {
      if (group.maker != this_maker()) return;
      group.link.unlink();
      ++count;
    });
    return count;
  }

 private:
  struct maker_number {
    std::uint64_t value = 0;
  };

  /// Unlike a thread's id, it is never used again.
  static std::uint64_t this_maker() noexcept {
    static std::atomic<std::uint64_t> makers{0};
    std::uint64_t& own = per_thread<maker_number>().value;
    if (own == 0) own = ++makers;
    return own;
  }

  spin_lock guard_;
  linked_list<entry> groups_;
};

}  // namespace millrace::detail
