// Gives any task_queue an exact bound and removal from the middle.

#include "insight/hooks.hpp"
#include "insight/tally.hpp"
#include "lanes/lane.hpp"
#include "os/os.hpp"

#include <millrace/detail/task_access.hpp>

#include <stdexcept>
#include <utility>

namespace millrace::detail {
namespace {

/// The count of places lives here, beside the queue. A withdrawn task stays in the queue until it is popped
/// or purged. A record's `position` is non-zero while it holds a place, and whoever clears it frees that
/// place.
class adapted_lane final : public lane {
 public:
  adapted_lane(std::unique_ptr<task_queue> queue, const hooks& reports) noexcept
      : queue_(std::move(queue)), reports_(&reports) {}

  bool try_push(task& work) override {
    if (!try_reserve(0)) return false;
    commit(work);
    return true;
  }

  bool try_reserve(std::ptrdiff_t allowance) noexcept override {
    std::size_t seen = places_.load();
    do {
      if ((seen & closed) != 0 || !has_room(seen, limit_.load(), allowance)) return false;
    } while (!places_.compare_exchange_weak(seen, seen + 1));
    return true;
  }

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

  void unreserve() noexcept override { places_.fetch_sub(1); }

  bool try_pop(task& out) noexcept override {
    if (size() == 0) {
      if (remains_.load() > 0) purge();  // No pop will reach them, and they may hold results.
      return false;
    }
    if (!take(out, &task_queue::try_pop)) return false;
    unreserve();
    return true;
  }

  bool evict(task& out) noexcept override {
    return (places_.load() & closed) == 0 && take(out, &task_queue::try_evict);
  }

  bool withdraw(task_record& record) noexcept override {
    if (record.position.exchange(0) == 0) return false;
    unreserve();
    const std::ptrdiff_t remains = remains_.fetch_add(1) + 1;
    if (remains > 0 && worth_purging(static_cast<std::size_t>(remains), size())) purge();
    return true;
  }

  [[nodiscard]] std::size_t size() const noexcept override { return places_.load() & ~closed; }
  std::size_t synced_size() noexcept override { return places_.fetch_add(0) & ~closed; }
  [[nodiscard]] std::uint64_t pushed() const noexcept override { return pushed_.get(); }
  void set_limit(std::size_t limit) noexcept override { limit_.store(limit); }
  void close() noexcept override { places_.fetch_or(closed); }

  void purge() noexcept override {
    remains_.store(0);
    reports_->guard([this] { queue_->purge(); });
  }

  void visit_oldest(const std::function<void(const task&)>& visit) override {
    reports_->guard([&] { queue_->visit_oldest(visit); });
  }

 private:
  static constexpr std::size_t closed = ~(SIZE_MAX >> 1U);
  static constexpr std::uintptr_t queued = 1;

  /// If the queue throws, `work` is whole again, so that its future can get that exception.
  void commit_recorded(task& work, task_record& record) {
    const record_ptr keep(record);
    const auto origin = work.origin();
    record.position.store(task_record::in_transit);
    try {
      queue_->push(std::move(work));
    } catch (...) {
      record.retain();
      work = task_access::adopt(record, origin);
      if (record.position.exchange(0) != 0) {
        unreserve();
      } else {
        pushed_.add_shared();  // It was withdrawn meanwhile, and counted as an accepted task is.
      }
      throw;
    }
    std::uintptr_t expected = task_record::in_transit;
    record.position.compare_exchange_strong(expected, queued);
    pushed_.add_shared();
  }

  /// Takes a task that still holds a place, and leaves that place taken.
  bool take(task& out, task (task_queue::*next)()) noexcept {
    for (;;) {
      // The nap keeps a queue that always throws from flooding the log.
      if (!reports_->guard([&] { out = (*queue_.*next)(); })) os::nap();
      if (!out) return false;
      task_record* record = task_access::record(out);
      if (record == nullptr || record->position.exchange(0) != 0) return true;
      // Not destroyed as a task, which would drop it: a worker that withdrew it may be about to run it.
      task_access::disown(out);
      record->let_go();
      remains_.fetch_sub(1);
    }
  }

  std::unique_ptr<task_queue> queue_;
  const hooks* reports_;
  atomic<std::size_t> limit_{SIZE_MAX};
  alignas(line_size) atomic<std::size_t> places_{0};
  tally pushed_;
  atomic<std::ptrdiff_t> remains_{0};  // An estimate: a purge races with those who add to it.
};

}  // namespace

std::unique_ptr<lane> lane_maker::make(const queue_factory& factory, std::size_t max_threads,
                                       const hooks& reports) {
  if (factory.built_in_ != nullptr) return factory.built_in_(max_threads);
  auto queue = factory.custom_ ? factory.custom_() : nullptr;
  if (!queue) throw std::invalid_argument("millrace: queue is empty, or made no task_queue");
  return std::make_unique<adapted_lane>(std::move(queue), reports);
}

}  // namespace millrace::detail
