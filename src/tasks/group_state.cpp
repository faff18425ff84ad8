#include "tasks/group_state.hpp"

#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/uncaught.hpp"
#include "text/escaping.hpp"

#include <millrace/detail/coroutine_steps.hpp>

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
  if (member.is_coroutine) coroutines_.store(coroutines_.load(relaxed) + 1, relaxed);
  joiners_.for_each([](joiner& waiting) {
    if (waiting.helps) waiting.wakeup.unpark();
  });
  const bool cancelled = cancelled_.load(relaxed);
  lock.unlock();
  if (cancelled) member.cancel();
}

void group_state::remove(task_record& member) noexcept {
  std::vector<std::shared_ptr<join_callback>> due;
  {
    const std::lock_guard lock(guard_);
    membership& place = membership_of(member);
    place.is_member.store(false, relaxed);
    if (!place.link.linked()) return;
    place.link.unlink();
    const std::size_t left = size_.load(relaxed) - 1;
    if (member.is_coroutine) coroutines_.store(coroutines_.load(relaxed) - 1, relaxed);
    size_.store(left, release);
    joiners_.for_each([left](joiner& waiting) {
      if (left <= waiting.own_members) waiting.wakeup.unpark();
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

std::size_t group_state::members_running_here() noexcept {
  bool possible = coroutines() != 0;
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    possible = possible || (frame->record != nullptr && group_of(*frame->record) == this);
  }
  if (!possible) return 0;
  std::size_t count = 0;
  const std::lock_guard lock(guard_);
  for (const auto* list : {&members_, &cancelled_members_}) {
    list->for_each([&count](const task_record& member) { count += member.running_here() ? 1U : 0U; });
  }
  return count;
}

std::size_t group_state::find_waiting(std::span<record_ptr<>> found) noexcept {
  std::size_t count = 0;
  const std::lock_guard lock(guard_);
  members_.find([&](task_record& member) {
    if (member.waiting()) found[count++] = record_ptr(member);
    return count == found.size();
  });
  return count;
}

std::vector<record_ptr<>> group_state::coroutine_members() {
  std::vector<record_ptr<>> found;
  const std::lock_guard lock(guard_);
  found.reserve(coroutines());
  for (const auto* list : {&members_, &cancelled_members_}) {
    list->for_each([&found](task_record& member) {
      if (member.is_coroutine) found.emplace_back(member);
    });
  }
  return found;
}

void group_state::add_joiner(joiner& waiting) noexcept {
  const std::lock_guard lock(guard_);
  joiners_.push_back(waiting.link, waiting);
}

void group_state::remove_joiner(joiner& waiting) noexcept {
  const std::lock_guard lock(guard_);
  waiting.link.unlink();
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

bool inside_any_member() noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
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
