#include "base/counter.hpp"
#include "core/queues/run_queue.hpp"
#include "core/queues/task_deque.hpp"

#include <millrace/presets.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace millrace::detail {
namespace {

/// A deque for each worker, and an inbox for every other thread.
///
/// The bound is exact without a shared counter: each shard may hold up to its quota, and the quotas never add
/// up to more than the limit. A shard that runs out locks all shards, in order, and resets the quotas.
class stealing_queue final : public run_queue {
 public:
  explicit stealing_queue(std::size_t max_threads) : shards_(1 + std::min(max_threads, most_deques)) {
    for (std::size_t index = 0; index < shards_.size(); ++index) shards_[index].tasks.set_tag(index + 1);
  }

  bool try_push(task& work) override {
    shard& own = own_shard();
    {
      const std::lock_guard lock(own.guard);
      if (own.held.load(relaxed) < own.quota) {
        append(own, work);
        own.add(1);
        return true;
      }
    }
    if (!try_reserve(0)) return false;
    commit(work);
    return true;
  }

  bool try_reserve(std::ptrdiff_t allowance) noexcept override {
    shard& own = own_shard();
    {
      const std::lock_guard lock(own.guard);
      if (allowance >= 0 && own.held.load(relaxed) < own.quota) {
        own.add(1);
        return true;
      }
    }
    const std::lock_guard all(*this);
    if (closed_ || !has_room(size(), limit_, allowance)) return false;
    own.add(1);
    deal_quotas(own);
    return true;
  }

  void force_reserve() noexcept override {
    const std::lock_guard all(*this);
    own_shard().add(1);
    deal_quotas(own_shard());
  }

  void commit(task& work) override {
    shard& own = own_shard();
    const std::lock_guard lock(own.guard);
    // The count must not dip meanwhile: size() reads it without the lock.
    try {
      append(own, work);
    } catch (...) {
      own.add(-1);
      throw;
    }
  }

  void unreserve() noexcept override {
    shard& own = own_shard();
    const std::lock_guard lock(own.guard);
    own.add(-1);
  }

  bool try_pop(task& out) noexcept override {
    shard& own = own_shard();
    if (&own != &inbox() && take(own, out, true)) return true;
    if (take(inbox(), out, false)) return true;
    const auto first = static_cast<std::size_t>(&own - shards_.data());
    for (std::size_t step = 0; step < shards_.size(); ++step) {
      if (take(shards_[(first + step) % shards_.size()], out, false)) return true;
    }
    return false;
  }

  bool evict(task& out) noexcept override {
    const std::lock_guard all(*this);
    shard* oldest = oldest_shard();
    if (closed_ || oldest == nullptr) return false;
    out = oldest->tasks.pop_front();
    oldest->add(-1);
    own_shard().add(1);
    deal_quotas(own_shard());
    return true;
  }

  bool withdraw(task_record& record) noexcept override {
    // A task never moves between shards. One whose push is under way is withdrawn by its submitter.
    const std::uint64_t tag = task_deque::tag_of(record.position.load(relaxed));
    if (tag == 0) return false;
    shard& home = shards_[static_cast<std::size_t>(tag - 1)];
    {
      const std::lock_guard lock(home.guard);
      const std::uint64_t position = record.position.load(relaxed);
      if (position == 0) return false;
      task removed = home.tasks.remove(position);
      task_access::disown(removed);
      home.add(-1);
      if (worth_purging(home.tasks.gaps(), home.tasks.size())) home.tasks.close_gaps();
    }
    record.release();
    return true;
  }

  [[nodiscard]] std::size_t size() const noexcept override {
    std::size_t total = 0;
    for (const shard& part : shards_) total += part.held.load(relaxed);
    return total;
  }

  std::size_t synced_size() noexcept override {
    const std::lock_guard all(*this);
    return size();
  }

  [[nodiscard]] std::uint64_t pushed() const noexcept override {
    std::uint64_t total = 0;
    for (const shard& part : shards_) total += part.pushed.get();
    return total;
  }

  void set_limit(std::size_t limit) noexcept override {
    const std::lock_guard all(*this);
    limit_ = limit;
    deal_quotas(inbox());
  }

  void close() noexcept override {
    const std::lock_guard all(*this);
    closed_ = true;
    deal_quotas(inbox());
  }

  void purge() noexcept override {
    const std::lock_guard all(*this);
    for (shard& part : shards_) {
      part.tasks.close_gaps();
      part.tasks.trim();
    }
  }

  void trim() noexcept override { purge(); }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    const std::lock_guard all(*this);
    if (shard* oldest = oldest_shard()) visit(oldest->tasks.front().work);
  }

  void lock() noexcept {
    for (shard& part : shards_) part.guard.lock();
  }
  void unlock() noexcept {
    for (shard& part : shards_) part.guard.unlock();
  }

 private:
  static constexpr std::size_t most_deques = 256;  // Further workers share these deques.
  static constexpr unsigned oldest_first_period = 61;

  struct alignas(line_size) shard {
    void add(std::ptrdiff_t places) noexcept {
      held.store(held.load(relaxed) + static_cast<std::size_t>(places), relaxed);
    }

    spin_lock guard;  // Guards writes to this struct.
    task_deque tasks;
    atomic<std::size_t> held{0};  // Tasks and reservations.
    std::size_t quota = 0;
    unsigned turns = 0;
    counter pushed;
  };

  shard& inbox() noexcept { return shards_.front(); }

  shard& own_shard() noexcept {
    const auto [queue, index] = per_thread<queue_affinity>();
    if (queue != this) return inbox();
    const std::size_t deques = shards_.size() - 1;
    return shards_[1 + (index < deques ? index : index % deques)];
  }

  // The inbox's push count serves as the clock: it orders a worker's task against tasks from outside, though
  // not against another worker's.
  void append(shard& target, task& work) {
    const std::uint64_t arrival = (2 * inbox().pushed.get()) + (&target == &inbox() ? 1 : 0);
    target.tasks.push_back(work, arrival);
    target.pushed.add();
  }

  bool take(shard& from, task& out, bool newest) noexcept {
    if (from.held.load(relaxed) == 0) return false;
    const std::lock_guard lock(from.guard);
    if (from.tasks.size() == 0) return false;
    if (newest && ++from.turns % oldest_first_period == 0) {
      // Now and then serve the inbox or the oldest task, so that tasks that keep submitting starve nobody.
      if (from.turns % 2 == 0) return false;
      newest = false;
    }
    out = newest ? from.tasks.pop_back() : from.tasks.pop_front();
    from.add(-1);
    return true;
  }

  // Needs every lock.
  shard* oldest_shard() noexcept {
    shard* oldest = nullptr;
    for (shard& part : shards_) {
      if (part.tasks.size() == 0) continue;
      if (oldest == nullptr || part.tasks.front().arrival < oldest->tasks.front().arrival) oldest = &part;
    }
    return oldest;
  }

  // Needs every lock. Half of the free room goes to `busiest`. Over the limit, a pop must not make room.
  void deal_quotas(shard& busiest) noexcept {
    const std::size_t total = size();
    const bool open = !closed_ && total <= limit_;
    const std::size_t free = open ? limit_ - total : 0;
    const std::size_t share = free / 2 / shards_.size();
    for (shard& part : shards_) part.quota = open ? part.held.load(relaxed) + share : 0;
    busiest.quota += free - (share * shards_.size());
  }

  std::vector<shard> shards_;
  std::size_t limit_ = SIZE_MAX;  // Written under every lock, as is closed_.
  bool closed_ = false;
};

}  // namespace
}  // namespace millrace::detail

millrace::queue_factory millrace::queues::work_stealing() {
  return detail::queue_maker::built_in([](std::size_t max_threads) -> std::unique_ptr<detail::run_queue> {
    return std::make_unique<detail::stealing_queue>(max_threads);
  });
}
