#include "groups/group_state.hpp"

#include "base/escaping.hpp"
#include "base/review_alarm.hpp"
#include "base/wording.hpp"
#include "core/pool/pool_core.hpp"
#include "core/task/outcomes.hpp"
#include "core/task/supervision.hpp"

#include <mutex>
#include <new>

namespace millrace::detail {
namespace {

pool_description description_of_group(const std::string& name) noexcept {
  try {
    return std::make_shared<const std::string>("millrace: group" +
                                               (name.empty() ? "" : " " + in_quotes(name)));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

void group_state::add(membership& member) noexcept {
  note_unfinished_member();
  std::unique_lock lock(guard_);
  if (member.among_members_.is_linked()) return;  // A custom policy has submitted it again.
  // A task that has been in a pool may have ended before it became a member.
  if (!member.record_.waiting()) return member.is_member_.store(false, relaxed);
  members_.push_back(member);
  size_.store(size_.load(relaxed) + 1, release);
  const bool was_watched = std::exchange(is_watched_, false);
  const bool cancelled = cancelled_.load(relaxed);
  lock.unlock();
  if (was_watched) review_alarm::of_process().request();
  if (cancelled) member.record_.cancel();
}

void group_state::remove(membership& member) noexcept {
  std::vector<std::shared_ptr<join_callback>> due;
  {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    member.is_member_.store(false, relaxed);
    if (!member.among_members_.is_linked()) return;
    member.among_members_.unlink();
    member.among_moved_.unlink();
    const std::size_t left = size_.load(relaxed) - 1;
    size_.store(left, release);
    for (const joiner& waiting : joiners_) {
      if (left <= waiting.own_members) wake.add(waiting.wakeup);
    }
    if (is_empty()) due.swap(callbacks_);
  }
  for (const auto& joined : due) tell(*joined);
}

time_point group_state::deadline() const noexcept {
  if (!fixed_.makers_stop.stop_possible()) return fixed_.deadline;
  const auto outer = fixed_.makers_group.lock();
  return std::min({fixed_.deadline, fixed_.makers_deadline, outer ? outer->deadline() : never});
}

bool group_state::note_failure(const std::exception_ptr& error, bool late) noexcept {
  const std::lock_guard lock(guard_);
  if (!cancelled_.exchange(true)) {
    timed_out_ = late;
    if (!late) failure_ = error;
  }
  return failure_ == error;
}

void group_state::note_unfinished_member() noexcept {
  if (fixed_.clock.has_reached(fixed_.deadline)) note_failure(nullptr, true);
}

void group_state::time_out() noexcept {
  std::unique_lock lock(guard_);
  if (std::ranges::all_of(members_, [](const membership& member) { return member.record_.ready(); })) return;
  lock.unlock();
  cancel();
}

void group_state::fail(const std::exception_ptr& error) noexcept {
  const bool is_kept = note_failure(error, is_late());
  cancel();
  if (is_kept || is_cancellation(error)) return;
  report_to(fixed_.reports_to.lock().get(), error);
}

error_code group_state::refusal() noexcept {
  if (!is_over()) return {};
  const std::lock_guard lock(guard_);
  return code_of(timed_out_ || !cancelled_.load(relaxed) ? drop_reason::timed_out : drop_reason::cancelled);
}

void group_state::cancel(const std::exception_ptr& error) noexcept {
  note_failure(error, is_late());
  std::unique_lock lock(guard_);
  // Cancel in reverse order, so that a permit that one member gives up does not start the next.
  while (!members_.empty()) {
    cancelled_members_.splice(cancelled_members_.end(), members_, std::prev(members_.end()));
    {
      const record_ptr member(&cancelled_members_.back().record_);
      lock.unlock();
      member->cancel();
    }
    lock.lock();
  }
}

std::exception_ptr group_state::outcome() noexcept {
  if (!is_cancelled()) return nullptr;
  if (std::exception_ptr error = failure()) return error;
  std::unique_lock lock(guard_);
  const bool timed_out = timed_out_;
  lock.unlock();
  return error_of(timed_out ? drop_reason::timed_out : drop_reason::cancelled,
                  description_of_group(fixed_.name));
}

std::exception_ptr group_state::failure() noexcept {
  if (!is_cancelled()) return nullptr;
  const std::lock_guard lock(guard_);
  failure_heard_ = true;
  return failure_;
}

std::exception_ptr group_state::unheard_failure() noexcept {
  const std::lock_guard lock(guard_);
  return std::exchange(failure_heard_, true) ? nullptr : failure_;
}

std::size_t group_state::members_on_owning_context() noexcept {
  if (owning_context == nullptr) return 0;
  const std::lock_guard lock(guard_);
  return static_cast<std::size_t>(
      std::ranges::count(cancelled_members_, owning_context, &membership::context));
}

std::size_t group_state::members_running_here() const noexcept {
  std::size_t count = 0;
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (group_of(frame->record) != this) continue;
    // A coroutine has a frame for its launch, and one for each step.
    const task_frame* same = frame->outer;
    while (same != nullptr && same->record != frame->record) same = same->outer;
    count += same == nullptr ? 1 : 0;
  }
  return count;
}

std::string group_state::identify() const { return identity("group", fixed_.name, fixed_.origin); }

void group_state::watch_members(std::vector<record_ptr>& all, std::size_t most) {
  const std::lock_guard lock(guard_);
  is_watched_ = true;
  const std::size_t count = std::min(size(), most);
  if (all.capacity() < all.size() + count) all.reserve(2 * all.size() + count);
  for (const auto* list : {&members_, &cancelled_members_}) {
    for (auto member = list->begin(); member != list->end() && most != 0; ++member, --most)
      all.emplace_back(&member->record_);
  }
}

// Needs the lock.
void group_state::note_moved(membership& member) noexcept {
  if (member.among_members_.is_linked() && !member.among_moved_.is_linked()) moved_members_.push_back(member);
}

void group_state::member_moved(membership& member) noexcept {
  if (joiners_running_members_.load(relaxed) == 0) return;
  pending_wake wake;
  const std::lock_guard lock(guard_);
  note_moved(member);
  for (joiner& waiting : joiners_) {
    if (!waiting.runs_members) continue;
    waiting.has_news.store(true, relaxed);
    wake.add(waiting.wakeup);
  }
}

record_ptr group_state::take_moved_member(joiner& taker) noexcept {
  const std::lock_guard lock(guard_);
  record_ptr first;
  if (!moved_members_.empty()) {
    first = &moved_members_.front().record_;
    moved_members_.pop_front();
  }
  taker.has_news.store(!moved_members_.empty(), relaxed);
  return first;
}

void group_state::add_joiner(joiner& waiting) noexcept {
  const std::lock_guard lock(guard_);
  joiners_.push_back(waiting);
  if (!waiting.runs_members) return;
  joiners_running_members_.store(joiners_running_members_.load(relaxed) + 1, relaxed);
  for (auto* list : {&members_, &cancelled_members_}) {
    for (membership& member : *list) note_moved(member);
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
  if (!is_empty()) return callbacks_.push_back(std::move(joined));
  lock.unlock();
  joined->deliver(joined->takes_outcome() ? outcome() : nullptr);
}

// Needs the lock.
bool group_state::is_empty() const noexcept {
  return size_.load(relaxed) == 0 && (!is_draining_.load() || submissions_.load() == 0);
}

bool group_state::begin_submission() noexcept {
  // Checked first too, or a flood of refused submitters could keep the count above zero.
  if (is_draining_.load()) return false;
  submissions_.fetch_add(1);
  if (!is_draining_.load()) return true;
  end_submission();
  return false;
}

void group_state::end_submission() noexcept {
  if (submissions_.fetch_sub(1) != 1 || !is_draining_.load()) return;
  std::vector<std::shared_ptr<join_callback>> due;
  {
    const std::lock_guard lock(guard_);
    if (is_empty()) due.swap(callbacks_);
  }
  for (const auto& joined : due) tell(*joined);
}

void group_state::end_grace(drop_reason why) noexcept {
  {
    const std::lock_guard lock(guard_);
    if (is_empty()) return;
    if (drain_outcome_ == drop_reason::none) drain_outcome_ = why;
    if (!cancelled_.exchange(true)) timed_out_ = why == drop_reason::timed_out;
  }
  cancel();
}

drop_reason group_state::drain_outcome() noexcept {
  const std::lock_guard lock(guard_);
  return drain_outcome_;
}

void group_state::tell(join_callback& joined) noexcept {
  try {
    joined.deliver(joined.takes_outcome() ? outcome() : nullptr);
  } catch (...) {
    log_uncaught(std::current_exception(), {});  // Asio could not allocate the completion.
  }
}

}  // namespace millrace::detail
