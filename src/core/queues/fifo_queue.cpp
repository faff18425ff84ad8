#include "core/queues/fifo_queue.hpp"

#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace millrace::detail {

fifo_queue::~fifo_queue() {
  for (task left; try_pop(left);) left = {};
  blocks_.give(front_.at.current == &start_ ? start_.next : front_.at.current);
}

bool fifo_queue::extend() {
  back_.seen_removed = removed();
  const auto backlog = static_cast<std::size_t>(pushed() - back_.seen_removed);
  if (block* spare = blocks_.take_spare(backlog)) {
    back_.at.current->next = spare;
    back_.at.enter(spare);
    return true;
  }
  back_.guard.unlock();
  blocks_.give(block_store::make(backlog));
  back_.guard.lock();
  return false;
}

bool fifo_queue::try_pop_if(bool (*wanted)(const task&), task& out) noexcept {
  if (looks_empty()) return false;
  block* spent = nullptr;
  {
    const std::lock_guard lock(front_.guard);
    // Acquire, as in take_first().
    if (removed() == back_.pushed.load(acquire) || !wanted(cursor(front_.at).step().peek())) return false;
    take_first(out, spent);
  }
  blocks_.give(spent);
  return true;
}

void fifo_queue::move_to(fifo_queue& thief, std::size_t most) noexcept {
  block* spent = nullptr;
  try {
    thief.lock_with_slot();
    const std::lock_guard back(thief.back_.guard, std::adopt_lock);
    const std::lock_guard front(front_.guard);
    for (task moving; most != 0 && thief.back_.at.next != thief.back_.at.end && take_first(moving, spent);
         --most) {
      thief.append(moving);
    }
  } catch (const std::bad_alloc&) {
    // Ignored: the tasks stay where they are.
  }
  blocks_.give(spent);
}

void fifo_queue::leave_block(block*& spent) noexcept {
  block* left = front_.at.current;
  front_.at.enter(left->next);
  if (left != &start_) left->next = std::exchange(spent, left);
}

bool fifo_queue::try_reserve(std::ptrdiff_t allowance) noexcept {
  const std::lock_guard lock(back_.guard);
  if (!room_for_one(allowance)) return false;
  back_.reserved.store(back_.reserved.load(relaxed) + 1, relaxed);
  return true;
}

void fifo_queue::force_reserve() noexcept {
  const std::lock_guard lock(back_.guard);
  back_.reserved.store(back_.reserved.load(relaxed) + 1, relaxed);
}

void fifo_queue::commit(task& work) {
  try {
    lock_with_slot();
  } catch (...) {
    unreserve();
    throw;
  }
  const std::lock_guard lock(back_.guard, std::adopt_lock);
  // End the reservation last, so that size() never misses the task.
  append(work);
  end_reservation();
}

void fifo_queue::unreserve() noexcept {
  const std::lock_guard lock(back_.guard);
  end_reservation();
}

bool fifo_queue::evict(task& out) noexcept {
  block* spent = nullptr;
  {
    const std::lock_guard back(back_.guard);
    const std::lock_guard front(front_.guard);
    if (back_.closed || !take_first(out, spent)) return false;
    back_.reserved.store(back_.reserved.load(relaxed) + 1, relaxed);
  }
  blocks_.give(spent);
  return true;
}

bool fifo_queue::withdraw(task_record& record) noexcept {
  block* spent = nullptr;
  {
    const std::lock_guard back(back_.guard);
    const std::lock_guard front(front_.guard);
    auto* place =
        reinterpret_cast<slot*>(record.position.load(relaxed));  // NOLINT(performance-no-int-to-ptr)
    if (place == nullptr) return false;
    set_position(record, nullptr);
    task_access::disown(place->peek());
    front_.seen_pushed.store(pushed(), relaxed);
    count_removal();
    if (worth_purging(++front_.gaps, static_cast<std::size_t>(pushed() - removed()))) spent = close_gaps();
  }
  record.release();
  blocks_.give(spent);
  return true;
}

// Needs both locks. Slides the tasks toward the front, and returns the blocks that this frees.
block* fifo_queue::close_gaps() noexcept {
  if (front_.gaps == 0) return nullptr;
  if (front_.at.current == &start_) front_.at.enter(start_.next);
  cursor from = front_.at;
  cursor to = front_.at;
  for (std::uint64_t left = pushed() - removed(); left != 0;) {
    task moving;
    from.step().take(moving);
    if (!moving) continue;
    slot& place = to.step();
    if (task_record* record = task_access::record(moving)) set_position(*record, &place);
    place.put(moving);
    --left;
  }
  front_.gaps = 0;
  back_.at = to;
  return std::exchange(to.current->next, nullptr);
}

std::size_t fifo_queue::synced_size() noexcept {
  const std::lock_guard back(back_.guard);
  const std::lock_guard front(front_.guard);
  return size();
}

std::size_t fifo_queue::size_after_pushes() const noexcept {
  for (backoff pause; back_.guard.held();) pause.wait();
  return size();
}

void fifo_queue::set_limit(std::size_t limit) noexcept {
  const std::lock_guard lock(back_.guard);
  back_.limit = limit;
}

void fifo_queue::close() noexcept {
  const std::lock_guard lock(back_.guard);
  back_.closed = true;
}

void fifo_queue::purge() noexcept {
  std::unique_lock back(back_.guard);
  std::unique_lock front(front_.guard);
  block* spent = close_gaps();
  front.unlock();
  back.unlock();
  blocks_.give(spent);
  trim();
}

void fifo_queue::visit_oldest(const std::function<void(const task&)>& visit) {
  const std::lock_guard lock(front_.guard);
  // Acquire, as in take_first().
  if (removed() == back_.pushed.load(acquire)) return;
  for (cursor at = front_.at;;) {
    if (const task& first = at.step().peek()) return visit(first);
  }
}

}  // namespace millrace::detail

millrace::queue_factory millrace::queues::fifo() {
  return detail::queue_maker::built_in([](std::size_t /*max_threads*/) -> std::unique_ptr<detail::run_queue> {
    return std::make_unique<detail::fifo_queue>();
  });
}
