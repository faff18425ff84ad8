#include "limits/tenant_order.hpp"

#include "base/prefetch.hpp"
#include "limits/fairness.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace millrace::detail {

void tenant_order::push(tenant_account& account, tenant_permit& task) {
  const bool returns = account.tasks.empty();
  if (returns) {
    catch_up(account);
    heap_.push_back({});
    account.heap_index = heap_.size() - 1;
  }
  task.arrival = pushed_.get();
  account.tasks.push_back(task);
  pushed_.add();
  if (returns) reorder(account);
}

tenant_permit* tenant_order::pop() noexcept {
  if (heap_.empty()) return nullptr;
  tenant_account& account = *heap_.front().account;
  tenant_permit& task = account.tasks.front();
  prefetch(*task.record);

  // Charged now, or every worker that is free would pick the same tenant.
  present_ = account.virtual_time;
  task.charged = expected_cost(account.estimate, estimate_);
  account.virtual_time += task.charged / account.weight;
  remove(account, task);

  // The next to go has long been out of the cache, and is fetched under the lock otherwise.
  if (!heap_.empty()) prefetch(heap_.front().account->tasks.front());
  return &task;
}

void tenant_order::remove(tenant_account& account, tenant_permit& task) noexcept {
  task.in_account.unlink();
  reorder(account);
}

void tenant_order::settle(tenant_account& account, tenant_permit& task,
                          std::optional<std::chrono::nanoseconds> ran, bool tenant_is_idle) noexcept {
  account.was_idle = account.was_idle || (tenant_is_idle && !ran);
  if (!ran && task.charged == 0) return;

  double cost = 0;
  if (ran) {
    cost = cost_of(static_cast<double>(ran->count()));
    if (task.charged == 0 && account.tasks.empty()) catch_up(account);
    account.estimate = next_estimate(account.estimate, cost);
    estimate_ = next_estimate(estimate_, cost);
  }
  account.virtual_time += (cost - std::exchange(task.charged, 0)) / account.weight;
  account.was_idle = account.was_idle || tenant_is_idle;
  if (!account.tasks.empty()) reorder(account);
  // Time for which nobody is waiting is no debt.
  if (heap_.empty()) present_ = std::max(present_, account.virtual_time);
}

const tenant_permit* tenant_order::oldest() const noexcept {
  constexpr std::size_t most_compared = 4096;  // There may be millions, and the caller has a lock.
  const auto next = std::span(heap_).first(std::min(heap_.size(), most_compared));
  const auto found = std::ranges::min_element(next, {}, &heap_entry::first_task);
  return found != next.end() ? &found->account->tasks.front() : nullptr;
}

void tenant_order::trim() noexcept {
  if (heap_.empty() && heap_.capacity() > 64) heap_ = std::vector<heap_entry>();
}

void tenant_order::catch_up(tenant_account& account) noexcept {
  // A refund may have put a waiting tenant before the present.
  const double present = heap_.empty() ? present_ : std::min(present_, heap_.front().virtual_time);
  account.virtual_time = time_on_return(account.virtual_time, present, std::exchange(account.was_idle, false),
                                        expected_cost(account.estimate, estimate_) / account.weight);
}

/// For an account in the heap whose time or tasks have changed.
void tenant_order::reorder(tenant_account& account) noexcept {
  if (!account.tasks.empty()) {
    return sift(account.heap_index, {account.virtual_time, account.tasks.front().arrival, &account});
  }
  const heap_entry last = heap_.back();
  heap_.pop_back();
  if (account.heap_index != heap_.size()) sift(account.heap_index, last);
}

void tenant_order::sift(std::size_t hole, heap_entry entry) noexcept {
  for (; hole != 0 && entry.before(heap_[(hole - 1) / 2]); hole = (hole - 1) / 2) {
    place(hole, heap_[(hole - 1) / 2]);
  }
  for (std::size_t child = (2 * hole) + 1; child < heap_.size(); child = (2 * hole) + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].before(heap_[child])) ++child;
    if (!heap_[child].before(entry)) break;
    place(std::exchange(hole, child), heap_[child]);
  }
  place(hole, entry);
}

void tenant_order::place(std::size_t index, const heap_entry& entry) noexcept {
  heap_[index] = entry;
  entry.account->heap_index = index;
}

}  // namespace millrace::detail
