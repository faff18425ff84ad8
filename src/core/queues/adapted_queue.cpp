// Gives any task_queue an exact bound and removal from the middle.

#include "base/counter.hpp"
#include "base/os/os.hpp"
#include "core/queues/occupancy.hpp"
#include "core/task/pool_reports.hpp"

#include <millrace/detail/task_access.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

namespace millrace::detail {
namespace {

/// Counts tasks and reservations outside the wrapped queue. A withdrawn task stays in that queue as a
/// tombstone until it is popped or purged. A record's `position` is non-zero while the record is counted, and
/// whoever clears it decrements the count.
class adapted_queue final : public run_queue {
 public:
  adapted_queue(std::unique_ptr<task_queue> queue, const pool_reports& reports) noexcept
      : queue_(std::move(queue)), reports_(&reports) {}

  bool try_reserve(std::ptrdiff_t allowance) noexcept override { return places_.try_take(allowance); }

  void force_reserve() noexcept override { places_.force_take(); }

  void commit(task& work) override {
    if (task_record* record = task_access::record(work)) return commit_recorded(work, *record);
    try {
      queue_->push(std::move(work));
    } catch (...) {
      unreserve();
      throw;
    }
    pushed_.add_shared();
  }

  void unreserve() noexcept override { places_.give_back(); }

  bool try_pop(task& out) noexcept override {
    if (size() == 0) {
      if (tombstones_.load() > 0) purge();  // No pop will reach the tombstones, which may hold results.
      return false;
    }
    if (!take(out, &task_queue::try_pop)) return false;
    unreserve();
    return true;
  }

  bool evict(task& out) noexcept override { return !places_.closed() && take(out, &task_queue::try_evict); }

  bool withdraw(task_record& record) noexcept override {
    if (record.position.exchange(0) == 0) return false;
    unreserve();
    const std::ptrdiff_t tombstones = tombstones_.fetch_add(1) + 1;
    if (tombstones > 0 && worth_purging(static_cast<std::size_t>(tombstones), size())) purge();
    return true;
  }

  [[nodiscard]] std::size_t size() const noexcept override { return places_.size(); }
  std::size_t synced_size() noexcept override { return places_.synced_size(); }
  [[nodiscard]] std::uint64_t pushed() const noexcept override { return pushed_.get(); }
  void set_limit(std::size_t limit) noexcept override { places_.set_limit(limit); }
  void close() noexcept override { places_.close(); }

  void purge() noexcept override {
    tombstones_.store(0);
    reports_->guard([this] { queue_->purge(); });
  }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    reports_->guard([&] { queue_->visit_oldest(visit); });
  }

 private:
  static constexpr std::uint64_t queued = 1;

  /// If the queue throws, this restores `work`, so that its future can get the exception.
  void commit_recorded(task& work, task_record& record) {
    const record_ptr keep(&record);
    const auto origin = work.origin();
    record.position.store(task_record::being_pushed);
    try {
      queue_->push(std::move(work));
    } catch (...) {
      record.retain();
      work = task_access::adopt(record, origin);
      if (record.position.exchange(0) != 0) {
        unreserve();
      } else {
        pushed_.add_shared();  // The task was withdrawn meanwhile, and so counts as accepted.
      }
      throw;
    }
    std::uint64_t expected = task_record::being_pushed;
    record.position.compare_exchange_strong(expected, queued);
    pushed_.add_shared();
  }

  /// Takes the next task that has not been withdrawn, without decrementing the count.
  bool take(task& out, task (task_queue::*next)()) noexcept {
    for (;;) {
      // The nap keeps a queue that always throws from flooding the log.
      if (!reports_->guard([&] { out = (*queue_.*next)(); })) os::nap();
      if (!out) return false;
      task_record* record = task_access::record(out);
      if (record == nullptr || record->position.exchange(0) != 0) return true;
      // Destroying the task would drop it, and a worker that withdrew it may be about to run it.
      task_access::disown(out);
      record->release();
      tombstones_.fetch_sub(1);
    }
  }

  std::unique_ptr<task_queue> queue_;
  const pool_reports* reports_;
  occupancy places_;
  counter pushed_;
  atomic<std::ptrdiff_t> tombstones_{0};  // An estimate: a purge races with withdrawals.
};

}  // namespace

std::unique_ptr<run_queue> queue_maker::make(const queue_factory& factory, std::size_t max_threads,
                                             const pool_reports& reports) {
  if (factory.built_in_ != nullptr) return factory.built_in_(max_threads);
  auto queue = factory.custom_ ? factory.custom_() : nullptr;
  if (!queue) throw std::invalid_argument("millrace: queue is empty, or made no task_queue");
  return std::make_unique<adapted_queue>(std::move(queue), reports);
}

}  // namespace millrace::detail
