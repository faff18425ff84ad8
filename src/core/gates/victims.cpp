#include "core/gates/victims.hpp"

#include "core/gates/limit_views.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

record_ptr oldest_under(gate& source, limit& busy, bool or_queued) noexcept {
  record_ptr oldest = or_queued ? source.oldest_queued(busy) : record_ptr();
  for (auto next = busy.held.begin(); !oldest && next != busy.held.end(); ++next) {
    oldest = next->task->record_if_waiting();
  }
  return oldest;
}

victim choose_victim(const held_tasks& held, const room_view& room, const permit_set* newcomer, gate* chooser,
                     std::uint64_t pushed) noexcept {
  const bool queue_has_one = room.queued_without_worker() != 0;
  if (newcomer != nullptr) {
    if (newcomer->find([](const permit& claim) { return refuses_outright(view_of(claim)); }) != nullptr)
      return {};
    if (permit* full =
            newcomer->find([&](const permit& claim) { return is_at_its_bound(view_of(claim), room); })) {
      const std::lock_guard lock(full->at->guard);
      return {oldest_under(full->source, *full->at, queue_has_one)};
    }
  }
  if (!queue_has_one && held.size() == 0) return {};
  if (chooser != nullptr) return {chooser->choose_victim(queue_has_one)};

  for (const permit_set& oldest : held.in_order()) {
    record_ptr record = oldest.record_if_waiting();
    if (!record) continue;
    const bool is_older_than_queue = oldest.arrival + room.queued <= pushed;
    if (is_older_than_queue || !queue_has_one) return {std::move(record)};
    break;
  }
  return {.is_first_in_queue = queue_has_one};
}

}  // namespace millrace::detail
