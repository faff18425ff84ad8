#include "wait/review.hpp"

#include "base/review_alarm.hpp"
#include "core/task/supervision.hpp"
#include "wait/deadlock_errors.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <utility>

namespace millrace::detail {
namespace {

/// When to review again after a shortage of memory or threads.
constexpr std::chrono::milliseconds review_retry_period{100};

/// Whether `innermost`, which may be null, or a frame around it belongs to a member of any group.
bool is_inside_member(const task_frame* innermost) noexcept {
  for (const task_frame* frame = innermost; frame != nullptr; frame = frame->outer) {
    if (frame->record != nullptr && supervisor_of(*frame->record) != nullptr) return true;
  }
  return false;
}

void rule(blocked_wait& wait, verdict ruling) noexcept {
  wait.ruling = std::move(ruling);
  wait.subject->wakeup.unpark();
}

}  // namespace

time_point review::decide(blocked_waits& waits, pool_core* pool, const pool_core* lacks_threads) noexcept {
  lacks_threads_ = lacks_threads;
  began_ = os::now();
  try {
    survey_.take(waits, pool);
    lend_permits();
    // A loan or an ended deadlock leads to another review, which sees the result.
    if (loans_.empty() && !end_a_deadlock()) call_spares();
  } catch (const std::bad_alloc&) {
    look_again_ = os::now() + review_retry_period;
  }
  return std::min(look_again_, survey_.look_again());
}

time_point review::pause_until() noexcept {
  // Pause for about ten times the review's cost. A small review costs less than the wake-up after a pause.
  constexpr std::chrono::nanoseconds for_each_step{500};
  constexpr std::size_t free_steps = 128, steps_worth_timing = 2048;
  const std::size_t steps = survey_.graph().work_done();
  if (steps > steps_worth_timing) return os::now() + 10 * (os::now() - began_);
  return steps > free_steps ? os::now() + (static_cast<std::int64_t>(steps) * for_each_step)
                            : time_point::min();
}

void review::lend_permits() {
  for (const wait_survey::limit_node& limit : survey_.limits()) {
    for (const record_ptr& lender : limit.first.needs.lenders) {
      const std::optional<node> wait = survey_.wait_above(*lender);
      if (!wait) continue;
      const std::vector<node> needed = survey_.graph().reached_from(std::array{*wait}, wait_survey::needs);
      const auto lacks_the_permit = [&](node at) {
        const wait_survey::task_node* task = survey_[at].task;
        return task != nullptr && task->limit == &limit &&
               std::ranges::count(loans_, task, &loan::borrower) == 0;
      };
      if (const auto found = std::ranges::find_if(needed, lacks_the_permit); found != needed.end()) {
        loans_.push_back({survey_[*found].task, &*lender});
      }
    }
  }
}

bool review::end_a_deadlock() {
  const std::vector<bool> stuck = survey_.graph().stuck(wait_survey::hard_dependency);
  const auto has_gone_on = [&](node at) { return stuck[at] && !survey_[at].wait->is_blocked(); };
  // A wait has resumed since the survey read it, so the graph may be stale: review again.
  if (std::ranges::any_of(survey_.waits(), has_gone_on)) {
    look_again_ = time_point::min();
    return true;
  }
  for (const node start : survey_.waits()) {
    if (!stuck[start]) continue;
    std::vector<node> cycle = survey_.graph().cycle_behind(start, stuck, wait_survey::hard_dependency);
    const auto task_after = [&](std::size_t index) {
      return survey_[cycle[(index + 1) % cycle.size()]].task;
    };

    // Prefer to fail a wait whose task has not started, since that task cannot be using what the exception
    // destroys. Among equals, fail the newest wait, which closed the cycle.
    std::optional<std::size_t> victim;
    const auto rank = [&](std::size_t index) {
      return std::pair(task_after(index)->progress.is_waiting(), survey_[cycle[index]].wait->since);
    };
    for (std::size_t index = 0; index < cycle.size(); ++index) {
      const blocked_wait* wait = survey_[cycle[index]].wait;
      if (wait != nullptr && wait->subject->may_throw && (!victim || rank(index) > rank(*victim)))
        victim = index;
    }
    if (!victim) continue;

    const wait_survey::task_node& task = *task_after(*victim);
    std::ranges::rotate(cycle, cycle.begin() + static_cast<std::ptrdiff_t>(*victim));
    rule(*survey_[cycle.front()].wait,
         {error_of_cycle(survey_, cycle), task.progress.is_waiting() ? task.record : record_ptr()});
    look_again_ = time_point::min();
    return true;
  }
  return false;
}

void review::call_spares() {
  if (survey_.pools().empty()) return;
  const std::vector<bool> stuck = survey_.graph().stuck(wait_survey::needs | wait_survey::for_a_thread);
  for (const wait_survey::pool_node& pool : survey_.pools()) {
    if (!pool.pool || !call_spare_if_needed(pool, stuck[pool.at])) continue;
    // One spare may unblock the other pools too. Review again, since nothing else would if it does not.
    if (&pool != &survey_.pools().back()) look_again_ = time_point::min();
    return;
  }
}

/// Calls a spare for `pool` if its waits need one. Returns true if it did.
bool review::call_spare_if_needed(const wait_survey::pool_node& pool, bool stuck) {
  pool_core& host = *pool_core::of(pool.pool.get());
  std::vector<node> own_waits;
  spare_view view = view_of_threads(pool.threads, own_waits);
  if (own_waits.empty()) return false;
  view.stuck = stuck;

  std::vector<const wait_survey::task_node*> needed;
  for (const node at :
       survey_.graph().reached_from(own_waits, wait_survey::needs | wait_survey::for_a_thread)) {
    const blocked_wait* wait = survey_[at].wait;
    const wait_survey::task_node* task = survey_[at].task;
    if (wait != nullptr && wait->subject->handlers_pool() == &host)
      view.needs_handlers = view.names_handler = true;
    if (task == nullptr || task->pool() != &host) continue;
    if (task->needs.lacks == obstacle::thread) needed.push_back(task);
    const bool is_suspended = task->record->is_resumable && !task->progress.is_waiting();
    if (is_suspended || task->needs.lacks == obstacle::unlisted_holders) view.needs_handlers = true;
  }
  view.needed_tasks = !needed.empty();

  const spare_decision decision = decide_spare(view);
  if (decision.look_if_handler_waits != never)
    spares_of(host).watch_for_handlers(decision.look_if_handler_waits);
  if (!decision.calls_spare) {
    look_again_ = std::min(look_again_, decision.look_again);
    return false;
  }

  orders_ = {.runs_handlers = decision.runs_handlers};
  for (auto task = needed.rbegin(); task != needed.rend(); ++task) orders_.tasks.push_back((*task)->record);
  const spare_call call = &host == lacks_threads_ ? spare_call::none_left : spares_of(host).call(orders_);
  if (call == spare_call::needs_thread) new_spare_ = pool.pool;
  const bool is_called = call != spare_call::none_left;
  look_again_ = std::min(look_again_, is_called ? decision.look_again : view.now + review_retry_period);
  if (!is_called && decision.is_certain) {
    give_up_for_want_of_a_spare(host, needed);
  } else if (!is_called && decision.runs_handlers) {
    nest_a_handler(pool.threads);
  }
  return is_called;
}

/// Has a blocked spare run a handler inside its wait. The handler that the waits need may be queued behind
/// more blocking handlers than there can be spares.
void review::nest_a_handler(const thread_census& threads) {
  blocked_wait* newest = nullptr;
  for (const thread_status* spare : std::span(threads.busy).subspan(threads.busy_workers)) {
    if (!survey_.node_of(spare->wait) || !spare->wait->runs_tasks) continue;
    if (newest == nullptr || spare->wait->since > newest->since) newest = spare->wait;
  }
  if (newest != nullptr) rule(*newest, {.runs_handler = true});
}

spare_view review::view_of_threads(const thread_census& threads, std::vector<node>& own_waits) const {
  spare_view view{.has_idle_spare = threads.has_idle_spare,
                  .may_run_handlers = true,
                  .handlers_wait = threads.handlers_wait,
                  .now = os::now(),
                  .last_blocked = time_point::min()};
  time_point first_blocked = never;
  const auto is_blocked = [&](const thread_status* thread) {
    const std::optional<node> at = survey_.node_of(thread->wait);
    if (!at) return false;
    own_waits.push_back(*at);
    first_blocked = std::min(first_blocked, thread->wait->since);
    view.last_blocked = std::max(view.last_blocked, thread->wait->since);
    if (thread->wait->is_resuming) view.may_run_handlers = false;  // The thread is not asleep.
    // A handler that blocked on a mutex which the member holds would keep the baton from it forever.
    if (threads.max_threads == 1 && is_inside_member(thread->wait->frames)) view.may_run_handlers = false;
    return true;
  };
  const std::size_t running =
      threads.busy.size() - static_cast<std::size_t>(std::ranges::count_if(threads.busy, is_blocked));
  view.has_place = !threads.has_free_worker && running < std::min(threads.max_threads, threads.busy.size());
  view.all_blocked = running == 0;
  // The caller of `run()` serves handlers itself.
  if (threads.runner != nullptr && !is_blocked(threads.runner)) view.may_run_handlers = false;
  view.last_progress = std::max(first_blocked, threads.last_progress);
  return view;
}

void review::give_up_for_want_of_a_spare(const pool_core& pool,
                                         const std::vector<const wait_survey::task_node*>& needed) {
  // Fail the newest wait, since the older ones are likely to be waiting for it.
  const wait_survey::task_node* chosen = nullptr;
  for (const wait_survey::task_node* task : needed) {
    const blocked_wait* wait = task->first_needed_by;
    if (wait == nullptr || task->first_unstarted == nullptr || !wait->subject->may_throw) continue;
    if (chosen == nullptr || wait->since > chosen->first_needed_by->since) chosen = task;
  }
  if (chosen == nullptr || chosen->first_needed_by->ruling) return;
  rule(*chosen->first_needed_by, {error_of_no_spare(pool, *chosen), chosen->first_unstarted->record});
}

std::shared_ptr<task_owner> review::act() noexcept {
  for (const record_ptr& task : survey_.overlooked()) task->announce_move();
  for (const auto& [borrower, lender] : loans_) lend_permit(*borrower->pool(), *borrower->record, *lender);
  if (!loans_.empty()) review_alarm::of_process().request();
  return std::move(new_spare_);
}

}  // namespace millrace::detail
