#pragma once

#include <millrace/queues.hpp>

#ifdef MILLRACE_TEST_LOCKFREE
#include <millrace/lockfree.hpp>
#endif

#include <deque>
#include <memory>
#include <mutex>
#include <ostream>
#include <utility>
#include <vector>

namespace millrace::test {

/// A queue as a user would write one.
class deque_queue : public task_queue {
 public:
  void push(task work) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(work));
  }

  task try_pop() override {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    task next = std::move(tasks_.front());
    tasks_.pop_front();
    return next;
  }

  void purge() override {
    const std::lock_guard lock(mutex_);
    std::erase_if(tasks_, [](const task& work) { return work.spent(); });
  }

 private:
  std::mutex mutex_;
  std::deque<task> tasks_;
};

struct queue_kind {
  const char* name;
  queue_factory (*make)();

  friend std::ostream& operator<<(std::ostream& out, const queue_kind& kind) { return out << kind.name; }
};

inline std::vector<queue_kind> queue_kinds() {
  return {
      {"fifo", queues::fifo},
      {"priority", queues::priority},
      {"work_stealing", queues::work_stealing},
      {"user", []() -> queue_factory { return [] { return std::make_unique<deque_queue>(); }; }},
#ifdef MILLRACE_TEST_LOCKFREE
      {"lockfree", queues::lockfree},
#endif
  };
}

}  // namespace millrace::test
