#include <millrace/queues.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace {
namespace {

/// A first-in, first-out line for each priority in use.
class priority_queue final : public task_queue {
 public:
  void push(task work) override {
    const int priority = work.priority();
    const std::lock_guard lock(guard_);
    auto level = levels_.find(priority);
    if (level == levels_.end()) {
      if (spare_) spare_.key() = priority;
      level = spare_ ? levels_.insert(std::move(spare_)).position : levels_.try_emplace(priority).first;
    }
    try {
      level->second.emplace_back();
    } catch (...) {
      close_if_empty(level);
      throw;
    }
    level->second.back() = {std::move(work), arrivals_++};
  }

  task try_pop() override {
    const std::lock_guard lock(guard_);
    return levels_.empty() ? task() : take_first(std::prev(levels_.end()));
  }

  task try_evict() override {
    const std::lock_guard lock(guard_);
    return levels_.empty() ? task() : take_first(levels_.begin());
  }

  void purge() override {
    std::vector<task> tombstones;  // Destroyed after the lock is released, since that may destroy results.
    const std::lock_guard lock(guard_);
    std::size_t total = 0;
    for (const auto& level : levels_) total += level.second.size();
    tombstones.reserve(total);
    for (auto level = levels_.begin(); level != levels_.end();) {
      for (entry& waiting : level->second) {
        if (waiting.work.spent()) tombstones.push_back(std::move(waiting.work));
      }
      std::erase_if(level->second, [](const entry& waiting) { return !waiting.work; });
      close_if_empty(level++);
    }
  }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    const std::lock_guard lock(guard_);
    const entry* oldest = nullptr;
    for (const auto& level : levels_) {
      const auto first =
          std::ranges::find_if(level.second, [](const entry& waiting) { return !waiting.work.spent(); });
      if (first != level.second.end() && (oldest == nullptr || first->arrival < oldest->arrival))
        oldest = &*first;
    }
    if (oldest != nullptr) visit(oldest->work);
  }

 private:
  struct entry {
    task work;
    std::uint64_t arrival = 0;
  };
  using level_map = std::map<int, std::deque<entry>>;

  task take_first(level_map::iterator level) noexcept {
    task first = std::move(level->second.front().work);
    level->second.pop_front();
    close_if_empty(level);
    return first;
  }

  void close_if_empty(level_map::iterator level) noexcept {
    if (level->second.empty()) spare_ = levels_.extract(level);
  }

  detail::mutex guard_;         // Guards all below.
  level_map levels_;            // No level is empty.
  level_map::node_type spare_;  // Saves a queue that is mostly empty from allocating a level for each task.
  std::uint64_t arrivals_ = 0;
};

}  // namespace

queue_factory queues::priority() {
  return [] { return std::make_unique<priority_queue>(); };
}

}  // namespace millrace
