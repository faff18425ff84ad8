#include "core/gates/held_tasks.hpp"

#include "core/gates/enclosing_permits.hpp"
#include "core/gates/limit_views.hpp"
#include "core/task/record_extras.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

/// For a pending permit that is in no list.
void acquire_pending(permit& claim) noexcept {
  const std::lock_guard lock(claim.at->guard);
  --claim.at->pending;
  mark_acquired(claim);
}

/// Before the task leaves the line that it is in.
void forget_need(permit_set& task) noexcept {
  if (std::exchange(task.is_needed, false)) --task.first_lacking()->at->needed_in_line;
}

/// Takes `claim` out of its chain of loans. Returns the borrower that must now take over the permit, if any.
permit* end_loans(permit& claim) noexcept {
  permit* lender = std::exchange(claim.lender, nullptr);
  permit* borrower = std::exchange(claim.borrower, nullptr);
  if (lender != nullptr) lender->borrower = borrower;
  if (borrower == nullptr) return nullptr;
  borrower->lender = lender;
  // A task that has yet to reach this gate has not used its loan, and must not hold the permit at an earlier
  // gate.
  const bool has_passed =
      borrower->task->stage() != permit_stage::producer && borrower->task->first_lacking() == borrower;
  return lender == nullptr && has_passed ? borrower : nullptr;
}

}  // namespace

held_tasks::held_tasks(run_queue& queue, std::size_t capacity) noexcept
    : queue_(queue), queue_limit_(capacity), capacity_(capacity) {
  queue.set_limit(capacity);
}

bool held_tasks::has_any() const noexcept {
  const std::lock_guard lock(guard_);
  return size_ != 0;
}

room_view held_tasks::room(std::size_t idle_workers) const noexcept {
  return {capacity_, queue_.size(), size_ + replacements_, idle_workers};
}

std::uint64_t held_tasks::accepted() const noexcept {
  // A held task that has become runnable is missing from the sum until the queue has it.
  accepted_so_far_ = std::max(accepted_so_far_, queue_.pushed() + arrivals_ - sent_to_queue_);
  return accepted_so_far_;
}

void held_tasks::set_capacity(std::size_t capacity) noexcept {
  capacity_ = capacity;
  update_queue_limit();
}

void held_tasks::begin_replacement() noexcept {
  ++replacements_;
  update_queue_limit();
}

void held_tasks::end_replacement() noexcept {
  --replacements_;
  update_queue_limit();
}

void held_tasks::update_queue_limit() noexcept {
  const std::size_t places = detail::queue_limit(capacity_, size_ + replacements_);
  if (queue_limit_.load(relaxed) == places) return;
  queue_limit_.store(places, detail::release);
  queue_.set_limit(places);
}

void held_tasks::bind(permit_set& task) {
  if (task.first()->at != nullptr) return;
  try {
    task.for_each([](permit& claim) {
      claim.at = &claim.source.lock_limit(claim);
      const std::lock_guard lock(claim.at->guard, std::adopt_lock);
      ++claim.at->pending;
    });
  } catch (...) {
    task.for_each([](permit& claim) {
      if (claim.at == nullptr) return;
      const std::lock_guard lock(claim.at->guard);
      unbind(claim);
    });
    throw;
  }
}

gate_decision held_tasks::decide(const permit_set& task, std::size_t idle_workers,
                                 bool replaces) const noexcept {
  std::array<limit_view, most_gates> views;
  std::size_t count = 0;
  bool room_matters = false;
  task.for_each([&](const permit& claim) {
    views[count] = view_of(claim);
    room_matters = !views[count++].has_free_permit || claim.source.rules.bounds_waiting() || room_matters;
  });
  // The size of the queue is costly to read.
  return decide_at_gates({views.data(), count},
                         room_matters ? room(idle_workers) : room_view{.capacity = unbounded}, replaces);
}

/// Returns true if the task has every permit. Otherwise it is now in the line of one.
bool held_tasks::advance(permit_set& task) noexcept {
  while (permit* next = task.first_lacking()) {
    if (!is_free(*next)) {
      next->at->line.push_back(*next);
      return false;
    }
    acquire_pending(*next);
  }
  return true;
}

bool held_tasks::enter(permit_set& task) noexcept {
  if (task.stage() == permit_stage::producer) producers_.remove(task);

  // It is counted while all its permits are pending, and so before a submitter that takes only a gate's lock
  // can look.
  if (task.find(std::not_fn(is_free)) == nullptr) {
    mark_runnable(task);
    return advance(task);
  }
  task.set_stage(permit_stage::held);
  task.arrival = queue_.pushed();
  held_.push_back(task);
  ++size_;
  task.for_each([](permit& claim) {
    if (!claim.source.rules.bounds_waiting()) return;
    const std::lock_guard lock(claim.at->guard);
    claim.at->held.push_back(claim);
    ++claim.at->held_count;
    claim.source.waiting_rose(*claim.at);
  });
  advance(task);
  // The reservation keeps the place from a submitter that takes no lock, until the queue's limit does.
  update_queue_limit();
  queue_.unreserve();
  return false;
}

bool held_tasks::try_enter_now(permit_set& task, bool may_borrow) noexcept {
  try {
    bind(task);
  } catch (const std::bad_alloc&) {
    return false;
  }
  permit* borrower = nullptr;
  const auto is_in_the_way = [&](permit& claim) {
    if (follows_producer(claim)) return true;
    if (view_of(claim).has_free_permit) return false;
    const bool borrows = may_borrow && borrower == nullptr && lender_on_this_thread(claim) != nullptr;
    borrower = &claim;
    return !borrows;
  };
  if (task.find(is_in_the_way) != nullptr) {
    if (task.stage() == permit_stage::outside) unbind_all(task);
    return false;
  }
  if (borrower != nullptr) lend(*lender_on_this_thread(*borrower), *borrower, nullptr);
  return enter(task);
}

bool held_tasks::is_behind_producer(permit_set& task) {
  bind(task);
  const bool is_behind = task.find(follows_producer) != nullptr;
  unbind_all(task);
  return is_behind;
}

void held_tasks::fill(permit_set& task, task_record& record, permit_set_list& runnable) noexcept {
  ++arrivals_;
  task.set_record(&record);
  if (task.first_lacking() == nullptr) send_to_queue(task, runnable);
}

void held_tasks::stop_holding(permit_set& task) noexcept {
  forget_need(task);
  task.in_order.unlink();
  --size_;
  task.for_each([this](permit& claim) {
    if (!claim.among_waiting.is_linked()) return;
    producers_.note_change(*claim.at);
    const std::lock_guard lock(claim.at->guard);
    claim.among_waiting.unlink();
    --claim.at->held_count;
  });
  update_queue_limit();
}

void held_tasks::mark_runnable(permit_set& task) noexcept {
  // Counted as queued first, so that a submitter who takes only the limit's guard never finds too few.
  task.for_each([](permit& claim) {
    if (!claim.source.rules.bounds_waiting()) return;
    const std::lock_guard lock(claim.at->guard);
    count_as_queued(claim);
  });
  if (task.stage() == permit_stage::held) stop_holding(task);
  task.set_stage(permit_stage::runnable);
}

/// For a held task that has every permit. One whose submitter has yet to call fill() stays held until then.
void held_tasks::send_to_queue(permit_set& task, permit_set_list& runnable) noexcept {
  if (is_stopped_ || task.record() == nullptr) return;
  const at_back_of_queue back;
  queue_.force_reserve();
  ++sent_to_queue_;
  mark_runnable(task);
  task.is_ahead_of_needed =
      task.find([](const permit& claim) { return claim.at->needed_in_line != 0; }) != nullptr;
  runnable.push_back(task);
}

void held_tasks::release(permit_set& task, bool only_workers, permit_set_list& runnable) noexcept {
  if (task.stage() == permit_stage::producer) producers_.remove(task);
  if (task.stage() == permit_stage::held) stop_holding(task);
  release_from(task.first(), only_workers, runnable);
  if (!only_workers) task.set_stage(permit_stage::outside);
}

/// Last first, as permit_set::try_release() does.
void held_tasks::release_from(permit* claim, bool only_workers, permit_set_list& runnable) noexcept {
  if (claim == nullptr) return;
  release_from(claim->next.get(), only_workers, runnable);
  if (claim->at == nullptr || (only_workers && !claim->source.rules.counts_workers)) return;

  limit& at = *claim->at;
  permit* heir = end_loans(*claim);
  const bool goes_to_line = heir == nullptr && claim->is_acquired && !is_stopped_ && !at.line.empty();
  if (goes_to_line) {
    heir = &at.line.front();
    forget_need(*heir->task);
    at.line.pop_front();
  }
  producers_.note_change(at);
  {
    const std::lock_guard lock(at.guard);
    unbind(*claim);
    if (heir == nullptr) return;
    --at.pending;
    mark_acquired(*heir);
  }
  if (goes_to_line && advance(*heir->task)) send_to_queue(*heir->task, runnable);
}

void held_tasks::unbind_all(permit_set& task) noexcept {
  permit_set_list none;
  release(task, false, none);
}

task held_tasks::pop() noexcept {
  task_record* record = held_.empty() ? nullptr : held_.front().record();
  if (record == nullptr) return {};
  unbind_all(held_.front());
  return task_of(*record);
}

permit* held_tasks::permit_in_the_way(const permit_set& task) noexcept {
  if (task.stage() == permit_stage::held) return task.first_lacking();
  if (task.stage() != permit_stage::producer) return nullptr;
  return task.find([](const permit& claim) { return claim.source.rules.holds_back && !is_free(claim); });
}

permit* held_tasks::lender_on_this_thread(const permit& wanted) noexcept {
  if (!wanted.source.rules.counts_workers) return nullptr;
  permit* own = find_enclosing_permit([&wanted](const permit& claim) { return claim.at == wanted.at; });
  return own != nullptr && own->borrower == nullptr ? own : nullptr;
}

void held_tasks::lend(permit& lender, permit& borrower, permit_set_list* runnable) noexcept {
  permit_set& task = *borrower.task;
  forget_need(task);
  lender.borrower = &borrower;
  borrower.lender = &lender;
  producers_.note_change(*borrower.at);
  if (task.stage() != permit_stage::held) return;
  borrower.in_limit.unlink();
  if (advance(task)) runnable != nullptr ? send_to_queue(task, *runnable) : mark_runnable(task);
}

void held_tasks::mark_needed(permit_set& task) noexcept {
  if (task.stage() == permit_stage::held && !std::exchange(task.is_needed, true)) {
    ++task.first_lacking()->at->needed_in_line;
  }
}

}  // namespace millrace::detail
