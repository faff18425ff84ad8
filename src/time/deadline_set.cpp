#include "time/deadline_set.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

namespace millrace::detail {

deadline_set::deadline_set() noexcept {
  for (bucket& ring : buckets_) ring.head.previous_ = ring.head.next_ = &ring.head;
}

void deadline_set::add(task_deadline& deadline, task_record& record, time_point when) noexcept {
  deadline.when_ = when;
  if (when == never) return;
  record.retain();
  const std::lock_guard lock(guard_);
  deadline.record_ = &record;
  link(deadline);
}

void deadline_set::remove(task_deadline& deadline) noexcept {
  if (deadline.when_ == never) return;
  std::unique_lock lock(guard_);
  task_record* record = std::exchange(deadline.record_, nullptr);
  if (record == nullptr) return;
  unlink(deadline);
  lock.unlock();
  record->release();
}

deadline_set::due_deadline deadline_set::take_due(time_point now) noexcept {
  const std::lock_guard lock(guard_);
  for (;;) {
    const auto lowest = std::ranges::find_if_not(buckets_, &bucket::empty);
    if (lowest == buckets_.end()) return {};
    task_deadline& head = lowest->head;
    if (head.when_ > now) return {.next = head.when_};

    if (lowest == buckets_.begin()) {
      task_deadline& first = *head.next_;
      unlink(first);
      return {record_ptr<>::adopt(*std::exchange(first.record_, nullptr)), &first};
    }
    // Each of these now differs from the base in a lower bit, and those of higher buckets in the same as
    // before.
    base_ = head.when_;
    while (!lowest->empty()) {
      task_deadline& moving = *head.next_;
      unlink(moving);
      link(moving);
    }
  }
}

void deadline_set::link(task_deadline& deadline) noexcept {
  const auto bits = [](time_point time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  };
  const auto index = deadline.when_ <= base_ ? 0 : std::bit_width(bits(deadline.when_) ^ bits(base_));
  bucket& ring = buckets_[static_cast<std::size_t>(index)];
  task_deadline& head = ring.head;
  if (ring.empty() || deadline.when_ < head.when_) head.when_ = deadline.when_;
  deadline.next_ = &head;
  deadline.previous_ = std::exchange(head.previous_, &deadline);
  deadline.previous_->next_ = &deadline;
}

void deadline_set::unlink(task_deadline& deadline) noexcept {
  deadline.previous_->next_ = deadline.next_;
  deadline.next_->previous_ = deadline.previous_;
}

}  // namespace millrace::detail
