#include "queues/fair_queue.hpp"

#include "policy/fairness.hpp"
#include "sync/prefetch.hpp"
#include "tasks/record_extras.hpp"
#include "text/escaping.hpp"

#include <millrace/detail/task_access.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace millrace::detail {

fair_queue::fair_queue(fair_options options) : options_(std::move(options)) {
  for (const auto& [name, weight] : options_.weights) {
    if (!name.empty()) named_.try_emplace(name);
  }
}

tenant_totals& fair_queue::totals_of(const std::string& tenant) noexcept {
  const auto found = named_.find(tenant);
  return found != named_.end() ? found->second : others_;
}

bool fair_queue::try_push(task& work) {
  if (!try_reserve(0)) return false;
  commit(work);
  return true;
}

void fair_queue::commit(task& work) {
  task_record& record = *task_access::record(work);
  task_turn& turn = *turn_of(&record);
  tenant_account& account = *turn.account;
  const std::lock_guard lock(guard_);
  const bool returns = account.tasks.empty();
  if (returns) {
    catch_up(account);
    try {
      heap_.push_back({});
    } catch (...) {
      unreserve();
      throw;
    }
    account.heap_index = heap_.size() - 1;
  }
  task_access::disown(work);
  record.position.store(1, relaxed);
  turn.queue_order = pushed_.get();
  account.tasks.push_back(turn.in_account, turn);
  pushed_.add();
  if (returns) reorder(account);
}

bool fair_queue::try_pop(task& out) noexcept {
  if (size() == 0) return false;
  std::unique_lock lock(guard_);
  if (heap_.empty()) return false;
  tenant_account& account = *heap_.front().account;
  task_turn& turn = *account.tasks.front();
  task_record& record = *turn.record.load(relaxed);
  turn.in_account.unlink();
  record.position.store(0, relaxed);
  // Charged now, or every worker that is free would pick the same tenant.
  present_ = account.virtual_time;
  turn.charged = expected_cost(account.estimate, estimate_);
  account.virtual_time += turn.charged / account.weight;
  prefetch(record);
  reorder(account);
  unreserve();
  // The next to go has long been out of the cache, and is fetched under this lock otherwise.
  if (!heap_.empty()) prefetch(*heap_.front().account->tasks.front());
  lock.unlock();
  out = task_of(record);
  return true;
}

bool fair_queue::withdraw(task_record& record) noexcept {
  {
    const std::lock_guard lock(guard_);
    if (record.position.exchange(0, relaxed) == 0) return false;
    task_turn& turn = *turn_of(&record);
    turn.in_account.unlink();
    reorder(*turn.account);
    unreserve();
  }
  record.release();
  return true;
}

void fair_queue::settle(task_turn& turn, std::chrono::nanoseconds ran, bool tenant_is_idle) noexcept {
  tenant_account& account = *turn.account;
  const std::lock_guard lock(guard_);
  double cost = 0;
  if (ran.count() >= 0) {
    cost = cost_of(static_cast<double>(ran.count()));
    if (turn.charged == 0 && account.tasks.empty()) catch_up(account);
    account.estimate = next_estimate(account.estimate, cost);
    estimate_ = next_estimate(estimate_, cost);
    account.totals->completed.add();
    account.totals->nanoseconds.add(static_cast<double>(ran.count()));
  }
  account.virtual_time += (cost - std::exchange(turn.charged, 0)) / account.weight;
  account.was_idle = account.was_idle || tenant_is_idle;
  if (!account.tasks.empty()) reorder(account);
  // Time for which nobody is waiting is no debt.
  if (heap_.empty()) present_ = std::max(present_, account.virtual_time);
}

record_ptr<> fair_queue::oldest_of(const tenant_account& account) noexcept {
  const std::lock_guard lock(guard_);
  return account.tasks.empty() ? record_ptr() : record_ptr(*account.tasks.front()->record.load(relaxed));
}

void fair_queue::trim() noexcept {
  std::vector<heap_entry> spare;
  const std::lock_guard lock(guard_);
  if (heap_.empty() && heap_.capacity() > 64) spare.swap(heap_);
}

void fair_queue::visit_oldest(const std::function<void(const task&)>& visit) {
  const std::lock_guard lock(guard_);
  const auto oldest = std::ranges::min_element(heap_, {}, &heap_entry::first_task);
  if (oldest != heap_.end()) show_as_task(*oldest->account->tasks.front()->record.load(relaxed), visit);
}

void fair_queue::catch_up(tenant_account& account) noexcept {
  // A refund may have put a waiting tenant before the present.
  const double present = heap_.empty() ? present_ : std::min(present_, heap_.front().virtual_time);
  account.virtual_time = time_on_return(account.virtual_time, present, std::exchange(account.was_idle, false),
                                        expected_cost(account.estimate, estimate_) / account.weight);
}

/// For an account in the heap whose time or tasks have changed.
void fair_queue::reorder(tenant_account& account) noexcept {
  if (const task_turn* first = account.tasks.front()) {
    return sift(account.heap_index, {account.virtual_time, first->queue_order, &account});
  }
  const std::size_t hole = std::exchange(account.heap_index, tenant_account::no_index);
  const heap_entry last = heap_.back();
  heap_.pop_back();
  if (hole != heap_.size()) sift(hole, last);
}

void fair_queue::sift(std::size_t hole, heap_entry entry) noexcept {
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

void fair_queue::place(std::size_t index, const heap_entry& entry) noexcept {
  heap_[index] = entry;
  entry.account->heap_index = index;
}

}  // namespace millrace::detail

millrace::queue_factory millrace::queues::fair(fair_options options) {
  if (options.max_running == 0) throw std::invalid_argument("millrace: max_running must be at least 1");
  for (const auto& [name, weight] : options.weights) {
    detail::check_length("a tenant in weights", name);
    if (weight == 0) {
      throw std::invalid_argument("millrace: weights must be at least 1, but that of " +
                                  detail::in_quotes(name) + " is 0");
    }
  }
  return queue_factory(queue_factory::built_in_lane([options = std::move(options)](std::size_t /*threads*/) {
    return std::make_unique<detail::fair_queue>(options);
  }));
}
