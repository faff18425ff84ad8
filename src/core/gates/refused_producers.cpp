#include "core/gates/refused_producers.hpp"

#include <utility>

namespace millrace::detail {

void refused_producers::add(permit_set& task, std::uint64_t ticket) noexcept {
  task.set_stage(permit_stage::producer);
  task.arrival = ticket;
  task.for_each([](permit& claim) {
    claim.at->producers.push_back(claim);
    ++claim.at->producers_in_line;
  });
}

void refused_producers::remove(permit_set& task) noexcept {
  recall(task);
  task.for_each([this](permit& claim) {
    claim.among_waiting.unlink();
    --claim.at->producers_in_line;
    note_change(*claim.at);
  });
  task.set_stage(permit_stage::outside);
}

void refused_producers::set_aside(permit& refused) noexcept {
  permit_list& others = refused.at->set_aside;
  // It is nearly always the newest, or else the oldest, which has just been recalled in vain.
  const auto is_later = [&refused](const permit& other) {
    return other.task->arrival > refused.task->arrival;
  };
  const bool is_newest = others.empty() || !is_later(others.back());
  others.insert(is_newest ? others.end() : std::ranges::find_if(others, is_later), refused);
  refused.task->for_each([this](permit& claim) {
    --claim.at->producers_in_line;
    note_change(*claim.at);
  });
}

void refused_producers::recall(permit_set& task) noexcept {
  permit* refused = task.find([](const permit& claim) { return claim.in_limit.is_linked(); });
  if (refused == nullptr) return;
  refused->in_limit.unlink();
  unfile(*refused->at);
  task.for_each([](permit& claim) { ++claim.at->producers_in_line; });
  note_change(*refused->at);
}

void refused_producers::note_change(limit& changed) noexcept {
  if (changed.set_aside.empty()) return;
  unfile(changed);
  changed_.push_back(changed);
}

void refused_producers::file(limit& refusing, recall_verdict verdict) noexcept {
  unfile(refusing);
  if (verdict.waits_for != recall_verdict::room) return;
  if (verdict.full == nullptr) return lacking_room_.push_back(refusing);
  if (verdict.full->lacking_room.empty()) full_.push_back(*verdict.full);
  verdict.full->lacking_room.push_back(refusing);
  refusing.lacks_room_in = verdict.full;
}

void refused_producers::unfile(limit& refusing) noexcept {
  refusing.among_refusing.unlink();
  limit* full = std::exchange(refusing.lacks_room_in, nullptr);
  if (full != nullptr && full->lacking_room.empty()) full->among_full.unlink();
}

}  // namespace millrace::detail
