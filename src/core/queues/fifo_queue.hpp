#pragma once

#include "core/queues/block_store.hpp"
#include "core/queues/run_queue.hpp"

#include <millrace/detail/task_access.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace millrace::detail {

/// The default task queue, and each queue of handlers: linked blocks of slots, with a lock for each end.
///
/// The ends share no counter. Each counts its own tasks and remembers the other's count, which it reads again
/// only when the queue looks full or empty. A withdrawn task leaves an empty slot. A record's `position` is
/// the address of its slot, set under the back's lock and cleared under the front's. Lock the back first.
///
/// Pushing and popping are forced inline: a compiler runs out of budget for that in a unit of this size.
class fifo_queue final : public run_queue {
 public:
  fifo_queue() = default;
  ~fifo_queue() override;

  fifo_queue* as_fifo() noexcept override { return this; }

  [[gnu::always_inline]] bool try_push(task& work) override {
    back_.guard.lock();
    bool room = room_for_one(0);
    while (room && !has_slot()) room = room_for_one(0);
    if (room) append(work);
    back_.guard.unlock();
    return room;
  }

  /// Ignores the limit, and whether the queue is closed.
  [[gnu::always_inline]] void force_push(task& work) {
    lock_with_slot();
    append(work);
    back_.guard.unlock();
  }

  /// May be stale. Reads the back only when the front has caught up with what it last saw there.
  [[gnu::always_inline]] bool looks_empty() const noexcept {
    return removed() == front_.seen_pushed.load(relaxed) && removed() == pushed();
  }

  [[gnu::always_inline]] bool try_pop(task& out) noexcept override {
    // Checking first keeps the workers off the lock of a queue that is not in use.
    if (looks_empty()) return false;
    block* spent = nullptr;
    front_.guard.lock();
    const bool found = take_first(out, spent);
    front_.guard.unlock();
    if (spent != nullptr) [[unlikely]]
      blocks_.give(spent);
    return found;
  }

  /// Pops the first task if `wanted`, called under the lock, accepts it. For queues whose tasks have no
  /// records.
  bool try_pop_if(bool (*wanted)(const task&), task& out) noexcept;

  /// Moves up to `most` tasks, oldest first, to the back of `thief`. For queues whose tasks have no records.
  void move_to(fifo_queue& thief, std::size_t most) noexcept;

  bool try_reserve(std::ptrdiff_t allowance) noexcept override;
  void force_reserve() noexcept override;
  void commit(task& work) override;
  void unreserve() noexcept override;
  bool evict(task& out) noexcept override;
  bool withdraw(task_record& record) noexcept override;

  [[nodiscard]] std::size_t size() const noexcept override {
    // Acquire pairs with the releases in count_removal() and end_reservation(), so that pushed() is no older.
    const std::uint64_t gone = front_.removed.load(acquire);
    const std::size_t reserved = back_.reserved.load(acquire);
    return static_cast<std::size_t>(pushed() - gone) + reserved;
  }
  std::size_t synced_size() noexcept override;
  /// As synced_size(), but ordered only against pushes. It writes nothing, and may count too many.
  [[nodiscard]] std::size_t size_after_pushes() const noexcept;
  [[nodiscard]] std::uint64_t pushed() const noexcept override { return back_.pushed.load(relaxed); }
  [[nodiscard]] std::uint64_t removed() const noexcept { return front_.removed.load(relaxed); }

  void set_limit(std::size_t limit) noexcept override;
  void close() noexcept override;
  void purge() noexcept override;
  void trim() noexcept override { blocks_.trim(); }
  void visit_oldest(const std::function<void(const task&)>& visit) override;

 private:
  static constexpr std::ptrdiff_t lookahead = 4;

  struct cursor {
    block* current;
    slot* next = nullptr;
    slot* end = nullptr;

    void enter(block* following) noexcept { *this = {following, following->begin, following->end}; }
    /// The next slot, which must exist.
    slot& step() noexcept {
      if (next == end) enter(current->next);
      return *next++;
    }
  };

  // Needs the back's lock.
  [[gnu::always_inline]] bool room_for_one(std::ptrdiff_t allowance) noexcept {
    const std::uint64_t taken = pushed() + back_.reserved.load(relaxed);
    if (back_.closed) return false;
    if (has_room(static_cast<std::size_t>(taken - back_.seen_removed), back_.limit, allowance)) return true;
    back_.seen_removed = removed();
    return has_room(static_cast<std::size_t>(taken - back_.seen_removed), back_.limit, allowance);
  }

  // Needs the back's lock. Returns false if it had to unlock for a while to allocate. If it throws, the lock
  // is left released.
  [[gnu::always_inline]] bool has_slot() {
    if (back_.at.next != back_.at.end) [[likely]]
      return true;
    return extend();
  }

  [[gnu::always_inline]] void lock_with_slot() {
    back_.guard.lock();
    while (!has_slot()) {
    }
  }

  // Needs the back's lock, and has_slot().
  [[gnu::always_inline]] void append(task& work) noexcept {
    slot& place = *back_.at.next++;
    if (back_.at.end - back_.at.next > lookahead) back_.at.next[lookahead].prepare_for_put();
    if (task_record* record = task_access::record(work)) set_position(*record, &place);
    place.put(work);
    // Release pairs with the acquire in take_first(), and publishes the slot and the link to its block.
    back_.pushed.store(pushed() + 1, release);
  }

  // Needs the front's lock. Chains the blocks that it leaves behind to `spent`.
  [[gnu::always_inline]] bool take_first(task& out, block*& spent) noexcept {
    if (removed() == front_.seen_pushed.load(relaxed)) {
      front_.seen_pushed.store(back_.pushed.load(acquire), relaxed);
      if (removed() == front_.seen_pushed.load(relaxed)) return false;
    }
    for (;; --front_.gaps) {
      if (front_.at.next == front_.at.end) [[unlikely]]
        leave_block(spent);
      front_.at.next++->take(out);
      if (out) [[likely]]
        break;
    }
    if (task_record* record = task_access::record(out)) set_position(*record, nullptr);
    count_removal();
    return true;
  }

  void end_reservation() noexcept { back_.reserved.store(back_.reserved.load(relaxed) - 1, release); }
  void count_removal() noexcept { front_.removed.store(removed() + 1, release); }

  static void set_position(task_record& record, slot* place) noexcept {
    record.position.store(reinterpret_cast<std::uintptr_t>(place), relaxed);
  }

  bool extend();
  void leave_block(block*& spent) noexcept;
  block* close_gaps() noexcept;

  block start_;  // Has no slots, so that a queue allocates nothing until it is used.

  struct alignas(line_size) {
    spin_lock guard;  // Guards writes to this struct.
    bool closed = false;
    cursor at;
    atomic<std::uint64_t> pushed{0};
    atomic<std::size_t> reserved{0};
    std::uint64_t seen_removed = 0;
    std::size_t limit = SIZE_MAX;
  } back_{.guard{}, .at{&start_}};

  struct alignas(line_size) {
    spin_lock guard;  // Guards writes to this struct.
    cursor at;
    atomic<std::uint64_t> removed{0};      // Popped or withdrawn.
    atomic<std::uint64_t> seen_pushed{0};  // Never below `removed`.
    std::size_t gaps = 0;                  // Empty slots between the ends.
  } front_{.guard{}, .at{&start_}};

  alignas(line_size) block_store blocks_;
};

}  // namespace millrace::detail
