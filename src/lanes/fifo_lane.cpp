#include "lanes/fifo_lane.hpp"

#include <memory>
#include <utility>

namespace millrace::detail {

fifo_lane::~fifo_lane() {
  for (task left; try_pop(left);) left = {};
  blocks_.give(front_.at.current == &start_ ? start_.next : front_.at.current);
}

void fifo_lane::extend() {
  back_.seen_removed = removed();
  block* fresh = blocks_.take(pushed() - back_.seen_removed);
  back_.at.current->next = fresh;
  back_.at.enter(fresh);
}

void fifo_lane::leave_block(block*& spent) noexcept {
  block* left = front_.at.current;
  front_.at.enter(left->next);
  if (left != &start_) left->next = std::exchange(spent, left);
}

bool fifo_lane::try_reserve(std::ptrdiff_t allowance) noexcept {
  const std::lock_guard lock(back_.guard);
  if (!room_for_one(allowance)) return false;
  back_.reserved.store(back_.reserved.load(relaxed) + 1, relaxed);
  return true;
}

void fifo_lane::commit(task& work) {
  const std::lock_guard lock(back_.guard);
  // The reservation goes last, so that size() never misses the task.
  try {
    append(work);
  } catch (...) {
    end_reservation();
    throw;
  }
  end_reservation();
}

void fifo_lane::unreserve() noexcept {
  const std::lock_guard lock(back_.guard);
  end_reservation();
}

bool fifo_lane::evict(task& out) noexcept {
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

bool fifo_lane::withdraw(task_record& record) noexcept {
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
    if (worth_purging(++front_.gaps, pushed() - removed())) spent = close_gaps();
  }
  record.let_go();
  blocks_.give(spent);
  return true;
}

// Needs both locks. Slides the tasks toward the front, and returns the blocks that this frees.
block* fifo_lane::close_gaps() noexcept {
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

std::size_t fifo_lane::synced_size() noexcept {
  const std::lock_guard back(back_.guard);
  const std::lock_guard front(front_.guard);
  return size();
}

void fifo_lane::set_limit(std::size_t limit) noexcept {
  const std::lock_guard lock(back_.guard);
  back_.limit = limit;
}

void fifo_lane::close() noexcept {
  const std::lock_guard lock(back_.guard);
  back_.closed = true;
}

void fifo_lane::purge() noexcept {
  std::unique_lock back(back_.guard);
  std::unique_lock front(front_.guard);
  block* spent = close_gaps();
  front.unlock();
  back.unlock();
  blocks_.give(spent);
  trim(never);
}

void fifo_lane::visit_oldest(const std::function<void(const task&)>& visit) {
  const std::lock_guard lock(front_.guard);
  // Acquire, as in take_first().
  if (removed() == back_.pushed.load(acquire)) return;
  for (cursor at = front_.at;;) {
    if (const task& first = at.step().peek()) return visit(first);
  }
}

}  // namespace millrace::detail

millrace::queue_factory millrace::queues::fifo() {
  return queue_factory([](std::size_t /*max_threads*/) -> std::unique_ptr<detail::lane> {
    return std::make_unique<detail::fifo_lane>();
  });
}
