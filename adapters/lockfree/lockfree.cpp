#include <millrace/lockfree.hpp>

#include <millrace/detail/spin_lock.hpp>

#include "pointer_queue.hpp"

#include <atomic>
#include <boost/intrusive/slist.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace millrace {
namespace {

struct entry : boost::intrusive::slist_base_hook<> {
  explicit entry(task from) noexcept : work(std::move(from)) {}
  task work;
};

/// Owns its entries. Intrusive, so that moving a task into it cannot fail.
struct entry_list : boost::intrusive::slist<entry, boost::intrusive::cache_last<true>> {
  ~entry_list() { clear_and_dispose(std::default_delete<entry>()); }
};

/// A lock-free queue can only be searched by emptying it, and pushing the survivors back would put them
/// behind newer tasks. So they move to `front_`, and consumers are diverted there until it is empty.
/// Producers never notice.
class lockfree_queue final : public task_queue {
 public:
  ~lockfree_queue() override {
    while (entry* next = back_.pop()) front_.push_back(*next);
  }

  void push(task work) override { append(std::move(work)); }

  task try_pop() override {
    const std::unique_ptr<entry> oldest(take_oldest());
    return oldest ? std::move(oldest->work) : task();
  }

  void purge() override {
    entry_list spent;  // Destroyed after the unlock: the last owner of a result runs its destructor.
    const std::lock_guard lock(mutex_);
    divert_consumers();
    // An empty task marks where to stop, so that producers cannot keep a purge going.
    const entry* const marker = append(task());
    entry* next = back_.pop();
    for (; next != marker; next = back_.pop()) front_.push_back(*next);
    spent.push_back(*next);
    front_.remove_and_dispose_if([](const entry& each) { return each.work.spent(); },
                                 [&](entry* each) { spent.push_back(*each); });
  }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    const std::lock_guard lock(mutex_);
    divert_consumers();
    for (const entry& each : front_) {
      if (!each.work.spent()) return visit(each.work);
    }
    while (entry* next = back_.pop()) {
      front_.push_back(*next);
      if (!next->work.spent()) return visit(next->work);
    }
  }

 private:
  const entry* append(task work) {
    auto added = std::make_unique<entry>(std::move(work));
    back_.push(added.get());
    return added.release();
  }

  entry* take_oldest() {
    // Announces, then looks; divert_consumers() does the reverse. All four are sequentially consistent, so
    // either this sees the diversion or that waits for this pop.
    ++direct_pops_;
    const bool direct = !diverted_;
    entry* oldest = direct ? back_.pop() : nullptr;
    --direct_pops_;
    if (direct) return oldest;

    const std::lock_guard lock(mutex_);
    if (front_.empty()) {
      diverted_ = false;
      return back_.pop();
    }
    oldest = &front_.front();
    front_.pop_front();
    return oldest;
  }

  /// Afterwards only the holder of `mutex_` pops from `back_`.
  void divert_consumers() noexcept {
    diverted_ = true;
    for (detail::backoff patience; direct_pops_ != 0;) patience.wait();
  }

  detail::pointer_queue<entry> back_;
  std::atomic<std::size_t> direct_pops_{0};
  std::atomic<bool> diverted_{false};  // Written under mutex_. True whenever front_ is not empty.
  std::mutex mutex_;
  entry_list front_;  // Guarded by mutex_. Older than all of back_.
};

}  // namespace

queue_factory queues::lockfree() {
  return [] { return std::make_unique<lockfree_queue>(); };
}

}  // namespace millrace
