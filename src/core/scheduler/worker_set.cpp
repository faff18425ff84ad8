#include "core/scheduler/worker_set.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

// Searches from the back, where `member` nearly always is.
void remove_worker(std::vector<worker*>& list, const worker& member) noexcept {
  list.erase(std::next(std::find(list.rbegin(), list.rend(), &member)).base());
}

}  // namespace

worker& worker_set::vacancy(bool timing, interruptible* polls_in) {
  if (vacant_.empty()) {
    if (entries_.size() == entries_.capacity()) {
      const std::size_t room = (2 * entries_.size()) + 4;
      vacant_.reserve(room);
      asleep_.reserve(room);
      entries_.reserve(room);
    }
    entries_.push_back({std::make_unique<worker>(entries_.size(), timing, polls_in)});
    vacant_.push_back(entries_.back().member.get());
    ++counts_[worker_status::vacant];
  }
  return *vacant_.back();
}

void worker_set::assign(worker& member, worker_status next) noexcept {
  entry& changed = entries_[member.index];
  if (changed.is_idle_for_due_tasks()) --idle_for_due_tasks_;
  const worker_status before = std::exchange(changed.status, next);
  if (changed.is_idle_for_due_tasks()) ++idle_for_due_tasks_;
  --counts_[before];
  ++counts_[next];
  if (before == worker_status::vacant) remove_worker(vacant_, member);
  if (next == worker_status::vacant) vacant_.push_back(&member);
  if (is_asleep(before) && !is_asleep(next)) remove_worker(asleep_, member);
  if (is_asleep(next) && !is_asleep(before)) asleep_.push_back(&member);
  if (before == worker_status::starting) largest_ = std::max(largest_, counts_.live());
}

void worker_set::set_role(const worker& member, worker_role role) noexcept {
  entry& changed = entries_[member.index];
  if (changed.is_idle_for_due_tasks()) --idle_for_due_tasks_;
  changed.role = role;
  if (changed.is_idle_for_due_tasks()) ++idle_for_due_tasks_;
}

thread_handle worker_set::set_thread(const worker& member, thread_handle thread, std::string name) noexcept {
  entries_[member.index].name = std::move(name);
  return std::exchange(entries_[member.index].thread, std::move(thread));
}

thread_handle worker_set::exchange_last_exited(thread_handle thread) noexcept {
  return std::exchange(last_exited_, std::move(thread));
}

worker* worker_set::next_to_wake() const noexcept {
  if (asleep_.empty()) return nullptr;
  const bool skip_poller = asleep_.size() > 1 && status(asleep_.back()->index) == worker_status::polling;
  return asleep_[asleep_.size() - (skip_poller ? 2 : 1)];
}

}  // namespace millrace::detail
