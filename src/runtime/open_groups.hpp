#pragma once

#include "sync/thread_number.hpp"
#include "tasks/linked_list.hpp"

#include <millrace/detail/spin_lock.hpp>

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
    group.maker = unique_thread_number();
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
      if (group.maker != unique_thread_number()) return;
      group.link.unlink();
      ++count;
    });
    return count;
  }

 private:
  spin_lock guard_;
  linked_list<entry> groups_;
};

}  // namespace millrace::detail
