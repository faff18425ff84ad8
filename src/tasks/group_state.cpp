#include "tasks/group_state.hpp"

#include "sync/review_alarm.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/uncaught.hpp"
#include "text/escaping.hpp"
#include "text/wording.hpp"

#include <mutex>
#include <new>
#include <utility>

namespace millrace::detail {
namespace {

membership& membership_of(const task_record& member) noexcept { return member.extras_if_any()->member; }

pool_description description_of_group(const std::string& name) noexcept {
  try {
    return std::make_shared<const std::string>("millrace: group" +
                                               (name.empty() ? "" : " " + in_quotes(name)));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

void group_state::add(task_record& member) noexcept {
  std::unique_lock lock(guard_);
  membership& place = membership_of(member);
  if (place.link.linked()) return;  // A custom policy has submitted it again.
  // One that has been in a pool may have ended before it became a member.
  if (!member.waiting()) return place.is_member.store(false, relaxed);
  members_.push_back(place.link, member);
  size_.store(size_.load(relaxed) + 1, release);
  const bool was_watched = std::exchange(is_watched_, false);
  const bool cancelled = cancelled_.load(relaxed);
  lock.unlock();
  if (was_watched) review_alarm::of_process().request();
  if (cancelled) member.cancel();
}

void group_state::remove(task_record& member) noexcept {
  std::vector<std::shared_ptr<join_callback>> due;
  {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    membership& place = membership_of(member);
    place.is_member.store(false, relaxed);
    if (!place.link.linked()) return;
    place.link.unlink();
    const std::size_t left = size_.load(relaxed) - 1;
    place.among_moved.unlink();
    size_.store(left, release);
    joiners_.for_each([&](joiner& waiting) {
      if (left <= waiting.own_members) wake.add(waiting.wakeup);
    });
    if (left == 0) due.swap(callbacks_);
  }
  for (const auto& joined : due) tell(*joined);
}

void group_state::note_failure(std::exception_ptr error, bool late) noexcept {
  const std::lock_guard lock(guard_);
  if (cancelled_.exchange(true)) return;
  timed_out_ = late;
  if (!late) std::swap(failure_, error);
}

void group_state::cancel(std::exception_ptr error) noexcept {
  note_failure(std::move(error), is_late());
  std::unique_lock lock(guard_);
  // Last first, so that the turn that one gives up does not go to the next.
  while (task_record* last = members_.back()) {
    membership_of(*last).link.unlink();
    cancelled_members_.push_back(membership_of(*last).link, *last);
    {
      const record_ptr member(*last);
      lock.unlock();
      member->cancel();
    }
    lock.lock();
  }
}

std::exception_ptr group_state::outcome() noexcept {
  if (!is_over()) return nullptr;
  std::unique_lock lock(guard_);
  failure_heard_ = true;
  if (failure_) return failure_;
  const bool timed_out = timed_out_ || !cancelled_.load(relaxed);
  lock.unlock();
  return error_of(timed_out ? drop_reason::timed_out : drop_reason::cancelled,
                  description_of_group(fixed_.name));
}

std::exception_ptr group_state::unheard_failure() noexcept {
  const std::lock_guard lock(guard_);
  return std::exchange(failure_heard_, true) ? nullptr : failure_;
}

std::size_t group_state::members_running_here() const noexcept {
  std::size_t count = 0;
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (frame->record == nullptr || group_of(*frame->record) != this) continue;
    // A coroutine has a frame for its launch, and one for each step.
    const task_frame* same = frame->outer;
    while (same != nullptr && same->record != frame->record) same = same->outer;
    count += same == nullptr ? 1 : 0;
  }
  return count;
}

std::string group_state::describe() const { return identity("group", fixed_.name, fixed_.origin); }

void group_state::watch_members(std::vector<record_ptr<>>& all) {
  const std::lock_guard lock(guard_);
  is_watched_ = true;
  if (all.capacity() < all.size() + size()) all.reserve(2 * all.size() + size());
  for (const auto* list : {&members_, &cancelled_members_}) {
    list->for_each([&all](task_record& member) { all.emplace_back(member); });
  }
}

// Needs the lock.
void group_state::note_moved(task_record& member) noexcept {
  membership& place = membership_of(member);
  if (!place.link.linked() || place.among_moved.linked()) return;
  moved_members_.push_back(place.among_moved, member);
}

void group_state::member_moved(task_record& member) noexcept {
  if (joiners_running_members_.load(relaxed) == 0) return;
  pending_wake wake;
  const std::lock_guard lock(guard_);
  note_moved(member);
  joiners_.for_each([&wake](joiner& waiting) {
    if (!waiting.runs_members) return;
    waiting.has_news.store(true, relaxed);
    wake.add(waiting.wakeup);
  });
}

record_ptr<> group_state::take_moved_member(joiner& taker) noexcept {
  const std::lock_guard lock(guard_);
  task_record* first = moved_members_.front();
  if (first != nullptr) membership_of(*first).among_moved.unlink();
  taker.has_news.store(!moved_members_.empty(), relaxed);
  return first != nullptr ? record_ptr(*first) : record_ptr();
}

void group_state::add_joiner(joiner& waiting) noexcept {
  const std::lock_guard lock(guard_);
  joiners_.push_back(waiting.link, waiting);
  if (!waiting.runs_members) return;
  joiners_running_members_.store(joiners_running_members_.load(relaxed) + 1, relaxed);
  for (const auto* list : {&members_, &cancelled_members_}) {
    list->for_each([this](task_record& member) { note_moved(member); });
  }
}

void group_state::remove_joiner(joiner& waiting) noexcept {
  const std::lock_guard lock(guard_);
  waiting.link.unlink();
  if (waiting.runs_members)
    joiners_running_members_.store(joiners_running_members_.load(relaxed) - 1, relaxed);
}

void group_state::when_empty(std::shared_ptr<join_callback> joined) {
  std::unique_lock lock(guard_);
  if (size_.load(relaxed) != 0) return callbacks_.push_back(std::move(joined));
  lock.unlock();
  joined->deliver(outcome());
}

void group_state::tell(join_callback& joined) noexcept {
  try {
    joined.deliver(outcome());
  } catch (...) {
    log_uncaught(std::current_exception(), {});  // Asio could not allocate the completion.
  }
}

group_state* group_of(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr || !extras->member.is_member.load(acquire)) return nullptr;
  return extras->member.group.get();
}

bool is_inside_member(const task_frame* innermost) noexcept {
  for (const task_frame* frame = innermost; frame != nullptr; frame = frame->outer) {
    if (frame->record != nullptr && group_of(*frame->record) != nullptr) return true;
  }
  return false;
}

std::exception_ptr offer_to_group(const task_record& record, std::exception_ptr error) noexcept {
  group_state* group = error && !record.has_future ? group_of(record) : nullptr;
  if (group == nullptr) return error;
  group->cancel(std::move(error));
  return nullptr;
}

void report_loss_to_group(const task_record& record, drop_reason reason,
                          const pool_description& pool) noexcept {
  group_state* group = record.has_future ? nullptr : group_of(record);
  if (group != nullptr && reason != drop_reason::cancelled) group->cancel(error_of(reason, pool));
}

void leave_group(task_record& record) noexcept {
  if (group_state* group = group_of(record)) group->remove(record);
}

}  // namespace millrace::detail
