#include "core/pool/reservation.hpp"

#include "core/pool/dropping.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"

#include <mutex>

namespace millrace::detail {

bool reservation::send_held(task& work, task_record& record) noexcept {
  permit_set_list runnable;
  {
    // Under the lock, so that whoever cancels the task afterwards finds it held.
    const std::lock_guard lock(pool_->held());
    if (!record.attach(*pool_, task_location::held)) return false;
    task_access::disown(work);
    pool_->held().fill(*permits_, record, runnable);
  }
  queue_runnable(*std::exchange(pool_, nullptr), runnable);
  return true;
}

bool reservation::send_to_worker(task& work) noexcept {
  task_record* record = task_access::record(work);
  if (record != nullptr && !record->attach(*pool_, task_location::queue)) return false;
  if (permits_ != nullptr) permits_->set_record(record);
  std::exchange(pool_, nullptr)->drops().never_queued.add_shared();
  pending_.begin(std::move(work));
  return true;
}

/// Fills the place in the queue. False, leaving it reserved, if the task has ended.
bool reservation::commit(task& work) {
  task_record* record = task_access::record(work);
  fifo_queue* fifo = pool_->queues().fifo_tasks();
  if (record != nullptr && fifo != nullptr) return record->try_push(*pool_, *fifo, work, true);

  // Any other queue may run user code or lock records, and so cannot be called under the record's lock.
  // A task that other threads know of may not be claimed until it is there.
  const record_ptr in_transit =
      record != nullptr && (record->is_exposed || permits_ != nullptr) ? record : nullptr;
  if (record != nullptr &&
      !record->attach(*pool_, in_transit ? task_location::in_transit : task_location::queue))
    return false;
  if (permits_ != nullptr) permits_->set_record(record);
  pool_->queues().tasks().commit(work);
  if (in_transit) in_transit->announce_queued(*pool_);
  return true;
}

bool reservation::send(task& work) {
  pool_core& pool = *pool_;
  stamp(pool, work);  // Before attach(), after which a waiting worker may claim the task and read the stamp.
  if (held_) return send_held(work, *task_access::record(work));
  if (pending_) return send_to_worker(work);

  try {
    if (!commit(work)) return false;
  } catch (...) {
    pool_ = nullptr;
    if (permits_ != nullptr) release_permits(pool, *permits_);
    notify_of_room(pool);
    throw;
  }
  pool_ = nullptr;
  notify_of_task(pool, wakes_);
  return true;
}

bool reservation::send_or_expire(task& work) {
  if (send(work)) return true;
  task_record& record = *task_access::record(work);
  const drop_reason reason = record.reason();
  const bool by_itself =
      reason == drop_reason::expired || reason == drop_reason::timed_out ||
      (reason == drop_reason::cancelled && reason_to_drop(record) == drop_reason::cancelled);
  if (!by_itself) return false;

  pool_core& pool = *pool_;
  release();
  count_expired_on_arrival(pool, std::move(work));
  return true;
}

void reservation::release() noexcept {
  if (pool_ == nullptr) return;
  pool_core& pool = *std::exchange(pool_, nullptr);
  if (pending_) {
    pending_.begin({});
  } else if (!held_) {
    pool.queues().tasks().unreserve();
  }
  if (permits_ != nullptr) release_permits(pool, *permits_);
  if (held_) return pool.update([](scheduler& state) { state.room_made(); });
  notify_of_room(pool);
}

}  // namespace millrace::detail
