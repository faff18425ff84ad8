#include "runtime/helping.hpp"

#include "runtime/backpressure.hpp"
#include "runtime/execution.hpp"
#include "runtime/preparation.hpp"
#include "tasks/group_state.hpp"
#include "tasks/nesting.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/resting.hpp"

#include <millrace/detail/coroutine_steps.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <new>
#include <span>
#include <utility>

namespace millrace::detail {

helping_wait::result helping_wait::step(task_record& awaited) noexcept {
  help_plan plan{help_action::run_queued, record_ptr(awaited)};
  if (awaited.location_in(pool_) != task_location::queue) {
    // A coroutine may stop waiting by itself.
    const bool blocks = blocks_ && behalf_ == nullptr;
    plan = pool_.update([&](scheduler& state) { return state.plan_help(awaited, pool_, self_, blocks); });
  }
  switch (plan.action) {
    case help_action::none:
      return result::nothing_to_do;
    case help_action::deadlock:
      return result::deadlock;
    case help_action::sleep:
      listening_ = true;
      met_coroutine_ = met_coroutine_ || plan.lacks_permit;
      for (const record_ptr<>& holder : plan.coroutines) {
        if (step_coroutine(*holder)) return result::progress;
      }
      return result::no_progress;
    case help_action::retry:
      poll();
      return result::no_progress;
    default:
      break;
  }
  if (leaves_queued_ && plan.action == help_action::run_queued) {
    looks_again_ = true;
    return result::no_progress;
  }
  stop_listening();
  patience_ = {};
  if (!plan.taken) {
    if (pool_.signalled(signal::stopping)) return result::nothing_to_do;
    run_awaited(pool_, *plan.queued, task_location::queue);
    return result::progress;
  }
  if (plan.action == help_action::run_waiter) {
    pool_.drops().never_queued.add_shared();
    stamp(pool_, plan.taken->work);
    tell_admitted(pool_, *plan.taken);
  }
  run_taken(pool_, std::move(plan.taken->work));
  return result::progress;
}

bool helping_wait::step_coroutines(group_state& group) noexcept {
  bool progress = false;
  try {
    for (const record_ptr<>& member : group.coroutine_members())
      progress = step_coroutine(*member) || progress;
  } catch (const std::bad_alloc&) {
    looks_again_ = true;
  }
  return progress;
}

bool helping_wait::step_coroutine(task_record& coroutine) noexcept {
  if (!coroutine.running_in(pool_)) return false;
  met_coroutine_ = true;
  listen();
  looks_again_ = looks_again_ || pool_.signalled(signal::stopping);
  coroutine_steps* steps = run_of(coroutine).steps.get();
  if (steps == nullptr || pool_.signalled(signal::stopping) || !nested_run::fits()) return false;
  for (const on_behalf* link = behalf_; link != nullptr; link = link->outer) {
    if (link->coroutine == &coroutine) return false;
  }

  const nested_run nested;
  if (steps->has_offered_step()) {
    stop_listening();
    run_offered_step(pool_, *steps);
    return true;
  }
  const on_behalf link{&coroutine, behalf_};
  behalf_ = &link;
  bool progress = false;
  for (std::size_t index = 0; const auto awaited = steps->awaited(index); ++index) {
    if (awaited->task ? step_awaited_by_coroutine(*awaited->task)
                      : step_awaited_by_coroutine(*awaited->group))
      progress = true;
  }
  behalf_ = link.outer;
  return progress;
}

bool helping_wait::step_awaited_by_coroutine(task_record& awaited) noexcept {
  if (awaited.is_series) return false;
  const std::optional<task_location> location = awaited.location_in(pool_);
  // It could keep this thread past its timeout.
  if ((location == task_location::queue || location == task_location::delay_queue) && !awaited.is_coroutine &&
      awaited.has_timeout())
    return false;
  if (location == task_location::delay_queue) {
    const time_point due = pool_.read([&](const scheduler& state) {
      const auto* found = state.timers().queue().find(awaited);
      return found != nullptr ? found->due : never;
    });
    first_due_ = std::min(first_due_, due);
    met_wall_time_ = met_wall_time_ || due == never;
    looks_again_ = true;
    stop_listening();
    const bool ran = run_awaited(pool_, awaited, *location);
    // Whatever came meanwhile is found at the next look.
    listen();
    return ran;
  }
  return (location && step(awaited) == result::progress) || (awaited.is_coroutine && step_coroutine(awaited));
}

bool helping_wait::step_awaited_by_coroutine(group_state& awaited) noexcept {
  std::array<record_ptr<>, group_state::members_per_look> oldest;
  bool progress = false;
  for (const record_ptr<>& member : std::span(oldest).first(awaited.find_waiting(oldest))) {
    progress = step(*member) == result::progress || progress;
  }
  return (awaited.coroutines() != 0 && step_coroutines(awaited)) || progress;
}

void helping_wait::pause(const awaited_tasks* tasks) noexcept {
  // Nothing tells a running worker of a handler, or that a scheduled task is due.
  constexpr std::chrono::milliseconds period{1};
  // A coroutine may need any handler. But one could destroy the group of a member that this thread is inside,
  // and would be unable to wait for that member.
  const bool runs_handlers = std::exchange(met_coroutine_, false) && !inside_any_member();
  const bool runs_due_tasks = std::exchange(met_wall_time_, false);
  const time_point due = std::exchange(first_due_, never);
  const bool looks_again = std::exchange(looks_again_, false) || runs_handlers || runs_due_tasks;
  if (std::exchange(polls_, false)) {
    patience_.wait();
  } else {
    const blocking_scope blocked(blocked_in::library);
    rest_status::park(*self_.wakeup, looks_again ? os::now() + period : never,
                      {.deadline = due,
                       .takes_handlers = runs_handlers,
                       .takes_due_tasks = runs_due_tasks,
                       .tasks = tasks});
  }
  stop_listening();
  if (runs_handlers && run_waiting_handler(pool_)) self_.wakeup->unpark();  // There may be more.
}

void helping_wait::listen() noexcept {
  if (!std::exchange(listening_, true))
    pool_.update_quietly([this](scheduler& state) { state.add_helper(self_); });
}

void helping_wait::stop_listening() noexcept {
  if (std::exchange(listening_, false))
    pool_.update_quietly([this](scheduler&) { scheduler::remove_helper(self_); });
}

bool run_awaited_in_turn(pool_core& pool, task_record& record, bool may_block) {
  parker wakeup;
  helping_wait wait(pool, wakeup, may_block);
  if (!record.is_coroutine && record.has_timeout()) wait.leave_queued_tasks();  // It could overstay.
  for (;;) {
    const helping_wait::result result = wait.step(record);
    if (result == helping_wait::result::deadlock && may_block && record.drop(drop_reason::cancelled)) {
      throw_needs_own_turn();
    }
    // One step only, since the caller may be taking turns with several.
    if (!may_block && record.is_coroutine)
      return result == helping_wait::result::progress || wait.step_coroutine(record);
    if (result == helping_wait::result::progress) continue;
    if (record.ready() || !may_block) return record.ready();
    if (result != helping_wait::result::no_progress) {
      if (!record.is_coroutine || !record.running_in(pool) || pool.signalled(signal::stopping)) return false;
      if (wait.step_coroutine(record)) continue;
      wait.leave_handlers();  // The waiting task may hold a lock that one of them wants.
      wait.look_again();      // Its timeout, or the end of its launch, wakes no helper.
    }
    wait.pause();
  }
}

}  // namespace millrace::detail
