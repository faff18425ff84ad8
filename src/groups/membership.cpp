#include "core/pool/preparing.hpp"
#include "groups/group_state.hpp"

#include <algorithm>
#include <exception>

namespace millrace::detail {

void membership::renew() noexcept {
  is_handed_back_.store(false, std::memory_order_relaxed);
  is_member_.store(true, release);
}

bool membership::outlasts_shutdown(const task_owner& pool) const noexcept {
  return supervises() && group->fixed().pool == &pool;
}

gate* membership::own_gate(const task_owner& pool) const noexcept {
  return outlasts_shutdown(pool) ? group->own_gate() : nullptr;
}

/// Answers even after the task has ended, so that its submitter can tell who cancelled it.
drop_reason membership::reason_to_drop() const noexcept {
  return !is_handed_back_.load(std::memory_order_relaxed) && group->is_over() ? drop_reason::cancelled
                                                                              : drop_reason::none;
}

time_point membership::deadline() const noexcept {
  return supervises() ? std::min(group->deadline(), group->fixed().inherited_deadline) : never;
}

void membership::adopt(task_record& record) noexcept {
  record.is_exposed = true;
  group->add(*this);
}

void membership::moved(task_record& /*record*/) noexcept { group->member_moved(*this); }

void membership::failed(const std::exception_ptr& error) noexcept { group->fail(error); }

void membership::lost(const std::exception_ptr& error) noexcept { group->cancel(error); }

/// Cancels no other member, since `shutdown_now()` may be about to return them.
void membership::abandoned(const std::exception_ptr& error) noexcept { group->note_failure(error, false); }

/// Before the outcome is published, so that a member which is known to have ended cannot turn out late.
void membership::left_pool(task_record& /*record*/, task_owner& /*pool*/) noexcept {
  if (supervises()) group->note_unfinished_member();
}

void membership::handed_back(task_record& /*record*/) noexcept {
  is_handed_back_.store(true, std::memory_order_relaxed);
  group->remove(*this);
}

void membership::ended(task_record& record) noexcept {
  if (!supervises()) return;
  // left_pool() is still to come if a worker had popped the task when another thread dropped it.
  if (group->fixed().deadline != never && record.dropped()) group->note_unfinished_member();
  group->remove(*this);
}

}  // namespace millrace::detail
