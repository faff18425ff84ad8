#pragma once

#include "base/task_identity.hpp"
#include "core/task/record_extras.hpp"

namespace millrace::detail {

/// For a task that this thread is making.
inline task_ids new_task_ids() noexcept {
  // Threads take ids in blocks, so that they share no counter.
  constexpr std::uint64_t block = 1024;
  static constinit std::atomic<std::uint64_t> blocks_taken{0};
  task_context& context = this_task_context();
  if (context.next_id % block == 0) [[unlikely]]
    context.next_id = (blocks_taken.fetch_add(1, std::memory_order_relaxed) * block) + 1;
  const task_frame* frame = context.frame;
  if (frame == nullptr) return {context.next_id++, context.plain_task_id};
  return {context.next_id++, frame->record != nullptr ? frame->record->ids.own : 0};
}

/// For the holder of the task, or while a pool holds or runs it.
inline task_identity identity_of(const task_record& record) noexcept {
  const task_options* options = options_of(&record);
  return {record.origin, false, record.ids, options != nullptr && has_labels(*options) ? options : nullptr};
}

inline task_identity identity_of(const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return record != nullptr ? identity_of(*record)
                           : task_identity{work.origin(), false, task_access::ids(work)};
}

inline task_info info_of(const task_record& record) noexcept { return identity_of(record).info(); }

}  // namespace millrace::detail
