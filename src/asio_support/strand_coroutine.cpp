#include "asio_support/strand_coroutine.hpp"

#include "core/task/identity.hpp"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <new>

namespace millrace::detail {
namespace {

bool is_pending(const awaited_work& work) noexcept {
  if (work.only_admission) return work.task->waiting();
  return work.task ? !work.task->ready() : work.group->size() != 0;
}

}  // namespace

void strand_coroutine::set_record(task_record* coroutine) noexcept {
  std::vector<awaited_work> forgotten;
  const std::lock_guard lock(guard_);
  record_.store(coroutine, relaxed);
  forgotten.swap(awaited_);
}

record_ptr strand_coroutine::retained_record() const noexcept {
  const std::lock_guard lock(guard_);
  return record();
}

void strand_coroutine::introduce(task_record& coroutine, time_point now) noexcept {
  identity_ = identity_of(coroutine);
  if (identity_.labels != nullptr) owner_of_labels_ = weak_record(&coroutine);
  suspended_at_.set(now);
}

void strand_coroutine::tell_watchers() noexcept {
  if (!watched_.exchange(false)) return;
  if (const record_ptr coroutine = retained_record()) coroutine->announce_move();
}

void strand_coroutine::note_awaited(awaited_work work) noexcept {
  if (record() == nullptr) return;
  std::vector<awaited_work> replaced;
  const bool is_full = awaited_.size() == awaited_.capacity();
  try {
    if (is_full) {
      // Reserve twice what is pending, so that the cost for each entry is constant.
      replaced.reserve(2 * static_cast<std::size_t>(std::ranges::count_if(awaited_, is_pending) + 1));
      std::ranges::copy_if(awaited_, std::back_inserter(replaced), is_pending);
    }
    const std::lock_guard lock(guard_);
    if (is_full) replaced.swap(awaited_);
    awaited_.push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    return;  // No wait will see this work, so it is left to the workers.
  }
  record()->announce_need();
}

void strand_coroutine::forget_what_has_ended() noexcept {
  while (!awaited_.empty() && !is_pending(awaited_.back())) {
    awaited_work ended;  // Destroyed outside the lock.
    const std::lock_guard lock(guard_);
    std::swap(ended, awaited_.back());
    awaited_.pop_back();
  }
}

await_role strand_coroutine::pass_role_to_parts(const task_record& whole) noexcept {
  if (awaited_.empty() || awaited_.back().task != &whole) return await_role::callback;
  const std::lock_guard lock(guard_);
  return std::exchange(awaited_.back().role, await_role::callback);
}

void strand_coroutine::note_limiter_request(std::weak_ptr<const limiter_waiter> request) noexcept {
  const std::lock_guard lock(guard_);
  limiter_request_.swap(request);
}

void strand_coroutine::list_awaited(task_needs& needs, std::size_t most) const {
  const std::lock_guard lock(guard_);
  needs.awaited.assign(awaited_.end() - static_cast<std::ptrdiff_t>(std::min(awaited_.size(), most)),
                       awaited_.end());
  needs.limiter_request = limiter_request_;
}

std::optional<suspension> strand_coroutine::suspended() const noexcept {
  const time_point since = suspended_at_.get();
  if (since == in_step) return std::nullopt;
  const std::lock_guard lock(guard_);
  return suspension{since, !awaited_.empty()};
}

}  // namespace millrace::detail
