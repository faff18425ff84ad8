#pragma once

#include "base/intrusive_list.hpp"
#include "base/thread_number.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace millrace::detail {

/// The open groups that threads outside the pool have made, and that delay its termination. A thread that
/// joins the pool removes its own groups, since it could not destroy them while it waits. Thread-safe.
class open_groups {
 public:
  struct entry {
    std::uint64_t maker = 0;
    list_hook link;
  };

  void add(entry& group) noexcept {
    group.maker = unique_thread_number();
    const std::lock_guard lock(guard_);
    groups_.push_back(group);
  }

  /// Returns false if the group's maker has already removed it with remove_own().
  bool remove(entry& group) noexcept {
    if (group.maker == 0) return true;
    const std::lock_guard lock(guard_);
    const bool was_here = group.link.is_linked();
    group.link.unlink();
    return was_here;
  }

  /// Removes the groups that this thread made, and returns their number.
  std::size_t remove_own() noexcept {
    std::size_t count = 0;
    const std::lock_guard lock(guard_);
    groups_.remove_and_dispose_if([](const entry& group) { return group.maker == unique_thread_number(); },
                                  [&count](entry* /*own*/) { ++count; });
    return count;
  }

 private:
  spin_lock guard_;
  intrusive_list<entry, &entry::link> groups_;
};

}  // namespace millrace::detail
